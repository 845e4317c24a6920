package model

import (
	"slices"
	"strings"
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
	Name           string
	UID            string
	ProviderID     string
	Created        time.Time
	Deleting       bool
	Unschedulable  bool
	Labels         map[string]string
	Annotations    map[string]string
	Taints         []Taint
	Conditions     []Condition
	Allocatable    Amounts
	Devices        map[string]int64 // its allocatable extended resources, such as nvidia.com/gpu
	MaxPods        int
	Version        string // the kubelet's, without the leading v
	OSImage        string
	SystemUUID     string
	BootID         string   // new with each boot
	Hostname       string   // its Hostname address, if that is not its name
	Address        string   // its first InternalIP
	OtherAddresses []string // its further ones
	Attached       []string // status.volumesAttached, by name
}

// Condition is the condition of that type, or the zero value.
func (n *Node) Condition(conditionType string) Condition {
	if i := slices.IndexFunc(n.Conditions, func(c Condition) bool { return c.Type == conditionType }); i >= 0 {
		return n.Conditions[i]
	}
	return Condition{}
}

// VirtualKubelet reports whether the Node stands for a container service, such as ACI, and so offers a made-up capacity.
func (n *Node) VirtualKubelet() bool {
	const provider = "virtual-kubelet.io/provider"
	return n.Labels["type"] == "virtual-kubelet" || n.Labels[provider] != "" ||
		slices.ContainsFunc(n.Taints, func(t Taint) bool { return t.Key == provider })
}

// Ready reports whether there is a Node and it is Ready.
func (n *Node) Ready() bool { return n != nil && n.Condition("Ready").Status == "True" }

// SameIdentity reports whether both say the same of which machine they are.
func (n *Node) SameIdentity(other *Node) bool {
	return n.UID == other.UID && n.ProviderID == other.ProviderID && n.SystemUUID == other.SystemUUID &&
		n.Hostname == other.Hostname && n.Address == other.Address && slices.Equal(n.OtherAddresses, other.OtherAddresses)
}

// NeverReady reports whether the Node is as its kubelet registered it.
func (n *Node) NeverReady() bool {
	const clockSkew = 5 * time.Second
	ready := n.Condition("Ready")
	return ready.Type == "" || ready.Status == "False" && ready.Since.Sub(n.Created).Abs() < clockSkew
}

// Event is a Kubernetes event about a Node.
type Event struct {
	Time    time.Time
	Node    string
	Warning bool
	Reason  string
	Message string
	Count   int
}

func (n *Node) isNamed(name string) bool {
	return name != "" && (strings.EqualFold(name, n.Name) || strings.EqualFold(name, n.Labels["kubernetes.io/hostname"]))
}
