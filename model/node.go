package model

import (
	"slices"
	"time"
)

// Condition is a condition of a Node. Heartbeats are left out.
type Condition struct {
	Type    string
	Status  string // True, False or Unknown
	Reason  string
	Message string
	Since   time.Time
}

// Node is a Kubernetes Node, trimmed.
type Node struct {
	Name          string
	UID           string
	ProviderID    string
	Created       time.Time
	Deleting      bool
	Unschedulable bool
	Labels        map[string]string
	Annotations   map[string]string
	Taints        []Taint
	Conditions    []Condition
	Allocatable   Amounts
	MaxPods       int
	Version       string // the kubelet's, without the leading v
	OSImage       string
	Address       string
	Attached      []string // status.volumesAttached, by name
}

// Condition is the condition of that type, or the zero value.
func (n *Node) Condition(conditionType string) Condition {
	if i := slices.IndexFunc(n.Conditions, func(c Condition) bool { return c.Type == conditionType }); i >= 0 {
		return n.Conditions[i]
	}
	return Condition{}
}

// Ready reports whether there is a Node and it is Ready.
func (n *Node) Ready() bool { return n != nil && n.Condition("Ready").Status == "True" }
