package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The effects of a taint.
const (
	NoSchedule       = "NoSchedule"
	PreferNoSchedule = "PreferNoSchedule"
	NoExecute        = "NoExecute"
)

// Taint is a taint on a Node.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// ParseTaint reads key=value:Effect or key:Effect.
func ParseTaint(text string) (Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	if key == "" || !slices.Contains([]string{NoSchedule, PreferNoSchedule, NoExecute}, effect) {
		return Taint{}, fmt.Errorf("%q is not a taint; write key=value:Effect, with NoSchedule, PreferNoSchedule or NoExecute", text)
	}
	return Taint{Key: key, Value: value, Effect: effect}, nil
}

func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

// Toleration lets a pod onto a tainted node.
type Toleration struct {
	Key    string
	Exists bool
	Value  string
	Effect string
}

// Tolerates reports whether the toleration covers the taint.
func (t Toleration) Tolerates(taint Taint) bool {
	return (t.Effect == "" || t.Effect == taint.Effect) &&
		(t.Key == "" || t.Key == taint.Key) &&
		(t.Exists || t.Value == taint.Value)
}

// Tolerates reports whether a pod with this placement may be scheduled despite the taint.
func (p *Placement) Tolerates(taint Taint) bool {
	return taint.Effect == PreferNoSchedule ||
		p != nil && slices.ContainsFunc(p.Tolerations, func(t Toleration) bool { return t.Tolerates(taint) })
}

// Allows reports whether the node's labels and taints let such a pod onto it.
func (p *Placement) Allows(node *Node) bool {
	return (p == nil || MatchesAny(p.AnyOf, node.Labels)) &&
		!slices.ContainsFunc(node.Taints, func(t Taint) bool { return !p.Tolerates(t) })
}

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
