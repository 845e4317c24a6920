package model

import (
	"slices"
	"strconv"
	"strings"
)

// Selector matches the labels that meet all of its requirements.
type Selector []Requirement

// Requirement is one test of a label.
type Requirement struct {
	Key      string
	Operator string // In, NotIn, Exists, DoesNotExist, Gt or Lt
	Values   []string
}

// Matches reports whether the labels meet every requirement.
func (s Selector) Matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(r Requirement) bool { return !r.matches(labels) })
}

func (r Requirement) matches(labels map[string]string) bool {
	value, present := labels[r.Key]
	switch r.Operator {
	case "In":
		return present && slices.Contains(r.Values, value)
	case "NotIn":
		return !present || !slices.Contains(r.Values, value)
	case "Exists":
		return present
	case "DoesNotExist":
		return !present
	case "Gt", "Lt":
		have, haveErr := strconv.ParseInt(value, 10, 64)
		bound, boundErr := strconv.ParseInt(strings.Join(r.Values, ","), 10, 64)
		return haveErr == nil && boundErr == nil && have != bound && (have > bound) == (r.Operator == "Gt")
	}
	return false
}

// MatchesAny reports whether the labels meet one of the terms. No terms match everything.
func MatchesAny(terms []Selector, labels map[string]string) bool {
	return len(terms) == 0 || slices.ContainsFunc(terms, func(s Selector) bool { return s.Matches(labels) })
}
