package model

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Owner is the controller of a pod.
type Owner struct {
	Kind string
	Name string
	UID  string
}

// Pod is a Kubernetes pod, trimmed. Replicas share their Labels, Owner and Placement.
type Pod struct {
	Namespace   string
	Name        string
	UID         string
	Node        string
	Phase       string
	Created     time.Time
	Deleted     time.Time // the deletion timestamp, which includes the grace period
	Labels      map[string]string
	Owner       *Owner
	Placement   *Placement
	Requests    Amounts
	Claims      []string // PersistentVolumeClaims, generic ephemeral ones too
	Finalizers  []string
	Priority    int32
	Ready       bool
	Mirror      bool
	EmptyDir    bool
	Protections []Protection // expired ones too: see ProtectedBy
}

// Ref is namespace/name.
func (p *Pod) Ref() string { return p.Namespace + "/" + p.Name }

// Finished reports whether the pod has run to its end.
func (p *Pod) Finished() bool { return p.Phase == "Succeeded" || p.Phase == "Failed" }

// Terminating reports whether the pod has been told to go.
func (p *Pod) Terminating() bool { return !p.Deleted.IsZero() }

// Daemon reports whether a DaemonSet controls the pod.
func (p *Pod) Daemon() bool { return p.Owner != nil && p.Owner.Kind == "DaemonSet" }

// Placement holds a pod's hard constraints on where it runs.
type Placement struct {
	// AnyOf joins the node selector and the required node affinity: a node fits
	// if one term matches its labels. Empty fits every node.
	AnyOf       []labels.Selector
	Tolerations []Toleration
}
