package model

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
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

// MatchesAny reports whether the labels meet one of the terms. No terms match everything.
func MatchesAny(terms []labels.Selector, set labels.Set) bool {
	return len(terms) == 0 || slices.ContainsFunc(terms, func(term labels.Selector) bool { return term.Matches(set) })
}

// ValueRequirements returns those of a term's requirements that list the values that a label must have.
func ValueRequirements(term labels.Selector) labels.Requirements {
	all, _ := term.Requirements()
	return slices.DeleteFunc(slices.Clone(all), func(r labels.Requirement) bool {
		return r.Operator() != selection.In && r.Operator() != selection.Equals
	})
}
