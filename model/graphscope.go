package model

import (
	"slices"
	"strings"
)

// GraphScope is the part of Azure that holds all the machines of some clusters. Its zero value is all of Azure.
type GraphScope struct {
	Groups []ID // resource groups, as Keys
	// Clusters are names, in lower case. A VM that is tagged with one is in scope wherever it is.
	Clusters []string
}

// Whole reports whether the scope leaves nothing out.
func (s GraphScope) Whole() bool { return len(s.Groups)+len(s.Clusters) == 0 }

// HoldsGroupOf reports whether the scope has all of a resource's group. It has that of no resource.
func (s GraphScope) HoldsGroupOf(id ID) bool {
	return s.Whole() || id == "" || slices.ContainsFunc(s.Groups, id.Within)
}

// Covers reports whether the scope has all that the other has.
func (s GraphScope) Covers(other GraphScope) bool {
	return s.Whole() || !other.Whole() &&
		!slices.ContainsFunc(other.Groups, func(group ID) bool { return !s.HoldsGroupOf(group) }) &&
		!slices.ContainsFunc(other.Clusters, func(name string) bool { return !slices.Contains(s.Clusters, name) })
}

// AddGroupOf adds the group of a resource, if there is one.
func (s *GraphScope) AddGroupOf(id ID) {
	if !slices.ContainsFunc(s.Groups, id.Within) && id.Group() != "" {
		s.Groups = append(s.Groups, GroupID(id.Subscription(), id.Group()).Key())
	}
}

// AddCluster adds a cluster's name, unless it is empty.
func (s *GraphScope) AddCluster(name string) {
	if name != "" {
		s.Clusters = AppendNew(s.Clusters, strings.ToLower(name))
	}
}
