package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// NameError says that a name fits nothing in view, or more than one thing.
type NameError struct {
	What    string // cluster, pool or machine
	Name    string
	Matches []string // set when the name is ambiguous
	Nearest string
	Unread  []Source // the sources that are not live, and so may hide it
}

func (e *NameError) Error() string {
	if len(e.Matches) > 0 {
		return Clean(fmt.Sprintf("%q names %s: %s; give one of these", e.Name, Count(len(e.Matches), e.What), List(e.Matches, 10)))
	}
	text := fmt.Sprintf("there is no %s named %q", e.What, e.Name)
	if e.Nearest != "" {
		text += fmt.Sprintf("; did you mean %q?", e.Nearest)
	} else {
		text += fmt.Sprintf("; `fleettui get %ss` lists them.", e.What)
	}
	if len(e.Unread) > 0 {
		source := e.Unread[0]
		text += fmt.Sprintf(" It may be missing because %s reads %q", source.Name(), source.State)
		if source.Error != "" {
			text += ": " + source.Error
		}
	}
	return Clean(strings.TrimSuffix(text, "."))
}

// FindCluster finds a cluster by its name, else by its context, AKS name or ID. Errors are *NameError.
func (s *Snapshot) FindCluster(name string) (*Cluster, error) {
	var names, matches []string
	var found *Cluster
	for _, cluster := range s.Clusters {
		if cluster.Name == name {
			return cluster, nil
		}
		names = append(names, cluster.Name)
		if cluster.AnswersTo(name) {
			found, matches = cluster, append(matches, cluster.Name)
		}
	}
	if len(matches) != 1 {
		return nil, s.nameError("cluster", name, matches, names, nil)
	}
	return found, nil
}

// FindPoolOrCluster finds one or the other. A name that both have means the pool, and NAME/ always means the cluster.
func (s *Snapshot) FindPoolOrCluster(name string) (*Pool, *Cluster, error) {
	if name, marked := strings.CutSuffix(name, "/"); marked {
		cluster, err := s.FindCluster(name)
		return nil, cluster, err
	}
	pool, err := s.FindPool(name)
	if unknown, ok := errors.AsType[*NameError](err); ok && len(unknown.Matches) == 0 {
		cluster, clusterErr := s.FindCluster(name)
		// The cluster's error is the better one if it alone has something to suggest.
		if other, ok := errors.AsType[*NameError](clusterErr); !ok || len(other.Matches) > 0 || other.Nearest != "" && unknown.Nearest == "" && !strings.Contains(name, "/") {
			return nil, cluster, clusterErr
		}
	}
	return pool, nil, err
}

// AnswersTo reports whether name is the cluster's name, context, ID or AKS name.
func (c *Cluster) AnswersTo(name string) bool {
	return name != "" && (strings.EqualFold(c.Name, name) || c.Context == name || c.ID.Is(ID(name)) ||
		c.AKS != nil && strings.EqualFold(c.AKS.Name, name))
}

// scope splits cluster/name, and gives the clusters to search.
func (s *Snapshot) scope(name string) (clusters []*Cluster, local string, qualified bool) {
	at := strings.LastIndexByte(name, '/')
	if at < 0 {
		return s.Clusters, name, false
	}
	for _, cluster := range s.Clusters {
		if cluster.Name == name[:at] {
			return []*Cluster{cluster}, name[at+1:], true
		}
		if cluster.AnswersTo(name[:at]) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters, name[at+1:], true
}

// FindPool finds cluster/pool, or a pool by a name that is unique. Errors are *NameError.
func (s *Snapshot) FindPool(name string) (*Pool, error) {
	clusters, local, qualified := s.scope(name)
	var found *Pool
	var matches, names []string
	for _, cluster := range clusters {
		for _, pool := range cluster.Pools {
			if strings.EqualFold(pool.Name, local) || strings.EqualFold(pool.Name+":"+string(pool.Kind), local) {
				found, matches = pool, append(matches, pool.String())
			}
		}
	}
	if len(matches) == 1 {
		return found, nil
	}
	for _, pool := range s.Pools() {
		if qualified {
			names = append(names, pool.String())
		} else {
			names = append(names, pool.Name)
		}
	}
	return nil, s.nameError("pool", name, matches, names, clusters)
}

// FindMachine finds a machine by its Node, VM or AKS machine name, alone or as
// cluster/name, or by its ID or Key. Errors are *NameError.
func (s *Snapshot) FindMachine(name string) (*Machine, *Pool, error) {
	clusters, local, qualified := s.scope(name)
	matches := machinesWhere(clusters, func(m *Machine) bool { return m.answersTo(local) })
	if len(matches) == 0 && qualified {
		matches = machinesWhere(s.Clusters, func(m *Machine) bool { return m.Key == name || m.ID.Is(ID(name)) })
	}
	if len(matches) == 1 {
		return matches[0], s.PoolOf(matches[0]), nil
	}
	var listed, names []string
	for _, m := range matches {
		twin := func(other *Machine) bool { return other != m && other.Cluster == m.Cluster && other.Name == m.Name }
		if m.ID != "" && slices.ContainsFunc(matches, twin) {
			listed = append(listed, string(m.ID))
		} else {
			listed = append(listed, m.Cluster+"/"+m.Name)
		}
	}
	for _, m := range s.Machines() {
		if qualified {
			names = append(names, m.Cluster+"/"+m.Name)
		} else {
			names = append(names, m.Name)
		}
	}
	return nil, nil, s.nameError("machine", name, listed, names, clusters)
}

// RequestNames gives the names by which FindMachine finds these machines and no others.
func (s *Snapshot) RequestNames(machines []*Machine) []string {
	return Map(machines, func(m *Machine) string { return cmp.Or(s.Cluster(m.Cluster), &Cluster{}).requestName(m) })
}

// requestName is cluster/name, or the ID where two share a name, as a dead Node and its successor's VM can.
func (c *Cluster) requestName(m *Machine) string {
	first, _ := slices.BinarySearchFunc(c.Machines, m.Name, func(other *Machine, name string) int { return strings.Compare(other.Name, name) })
	if first+1 < len(c.Machines) && c.Machines[first+1].Name == m.Name {
		return cmp.Or(string(m.ID), m.Key)
	}
	return m.Cluster + "/" + m.Name
}

func machinesWhere(clusters []*Cluster, wanted func(*Machine) bool) []*Machine {
	var found []*Machine
	for _, cluster := range clusters {
		for _, m := range cluster.Machines {
			if wanted(m) {
				found = append(found, m)
			}
		}
	}
	return found
}

func (m *Machine) answersTo(name string) bool {
	is := func(other string) bool { return len(other) == len(name) && strings.EqualFold(other, name) }
	return name != "" && (is(m.Name) || m.VM != nil && is(m.VM.Name) || m.AKS != nil && is(m.AKS.Name) || m.Claim != nil && is(m.Claim.Name) ||
		// The last part of an instance's ID is a bare number, which is no name.
		is(m.ID.Name()) && strings.Trim(name, "0123456789") != "")
}

// nameError blames only the sources that feed the clusters searched.
func (s *Snapshot) nameError(what, name string, matches, names []string, searched []*Cluster) *NameError {
	if len(matches) > 0 {
		return &NameError{What: what, Name: name, Matches: matches}
	}
	err := &NameError{What: what, Name: name, Nearest: Nearest(name, names)}
	for _, source := range s.Sources {
		feedsOne := slices.ContainsFunc(searched, func(c *Cluster) bool { return source.Context == "" || source.Context == c.Context })
		if source.State != SourceLive && (source.Feed == FeedClusters || feedsOne && source.Feed.Spec().ListsMachines) {
			err.Unread = append(err.Unread, source)
		}
	}
	return err
}
