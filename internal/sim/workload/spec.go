// Package workload turns a scenario's short description of an application into
// Kubernetes objects: the workload, its volumes and its disruption budget.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The kinds of workload.
const (
	Deployment  = "deployment"
	StatefulSet = "statefulset"
	DaemonSet   = "daemonset"
	Pod         = "pod" // one pod, with no controller
)

// Spec is one workload. Only Name is required. Its pods carry the label app=Name.
type Spec struct {
	// The workload's name. Its pods get the label app=NAME.
	Name string `yaml:"name"`
	// Its namespace, which is created if it is missing. The default is `default`.
	Namespace string `yaml:"namespace,omitempty"`
	// deployment, statefulset, daemonset, or pod for one with no controller. The default is deployment.
	Kind string `yaml:"kind,omitempty"`
	// How many pods it has. The default is 1.
	Replicas int `yaml:"replicas,omitempty"`

	// Run the pods in this pool.
	Pool string `yaml:"pool,omitempty"`
	// Run the pods on nodes with these labels.
	NodeSelector map[string]string `yaml:"nodeSelector,omitempty"`
	// Bind the pods to this node past the scheduler, so that they return even to a cordoned one.
	Node string `yaml:"node,omitempty"`
	// The keys of tolerated taints; `*` is all of them.
	Tolerate []string `yaml:"tolerate,omitempty"`

	// Each pod's CPU request.
	CPU string `yaml:"cpu,omitempty"`
	// Each pod's memory request.
	Memory string `yaml:"memory,omitempty"`
	// Each pod's GPU request.
	GPUs int `yaml:"gpus,omitempty"`
	// Each pod has an emptyDir volume.
	EmptyDir bool `yaml:"emptyDir,omitempty"`
	// A disk for each replica of a statefulset, or one volume for all the pods of another kind.
	Volume *Volume `yaml:"volume,omitempty"`

	// How long a pod takes to become Ready.
	StartDelay time.Duration `yaml:"startDelay,omitempty"`
	// How long a pod takes to stop.
	StopDelay time.Duration `yaml:"stopDelay,omitempty"`
	// The pods never become Ready.
	NeverReady bool `yaml:"neverReady,omitempty"`

	// Further labels of the pods.
	Labels map[string]string `yaml:"labels,omitempty"`
	// Annotations of the pods.
	Annotations map[string]string `yaml:"annotations,omitempty"`
	// A PDB, named after the workload. It takes exactly one of its keys.
	Budget *Budget `yaml:"budget,omitempty"`
}

// Volume gives each replica of a StatefulSet a disk of its own, and any other
// workload one volume for all its pods.
type Volume struct {
	// Values of the zone label, such as eastus2-1, dealt out to the disks in turn.
	Zones []string `yaml:"zones,omitempty"`
	// It is one volume that many nodes can attach.
	Shared bool `yaml:"shared,omitempty"`
	// It never detaches.
	DetachHangs bool `yaml:"detachHangs,omitempty"`
}

// Budget is a PodDisruptionBudget, named after the workload. It takes exactly
// one of its fields, as a number or a percentage.
type Budget struct {
	// A number or a percentage.
	MinAvailable string `yaml:"minAvailable,omitempty"`
	// A number or a percentage.
	MaxUnavailable string `yaml:"maxUnavailable,omitempty"`
}

func (s Spec) namespace() string { return cmp.Or(s.Namespace, metav1.NamespaceDefault) }
func (s Spec) kind() string      { return cmp.Or(strings.ToLower(s.Kind), Deployment) }
func (s Spec) replicas() int     { return cmp.Or(s.Replicas, 1) }

// maxReplicas is above Kubernetes' own limit for a whole cluster.
const maxReplicas = 200_000

// Refuse hears of a mistake, and of the YAML key within the Spec at which it is.
type Refuse func(key, format string, args ...any)

// Check reports everything that Apply could not make sense of.
func (s Spec) Check(refuse Refuse) {
	checkName(refuse, "name", s.Name)
	checkName(refuse, "namespace", s.namespace())
	switch s.kind() {
	case Deployment, StatefulSet:
	case DaemonSet, Pod:
		if s.replicas() != 1 {
			refuse("replicas", "a %s has no replicas; remove them, or use a deployment", s.kind())
		}
	default:
		refuse("kind", "unknown kind %q; use deployment, statefulset, daemonset or pod", s.Kind)
	}
	if s.Replicas > maxReplicas {
		refuse("replicas", "this cannot be over %d", maxReplicas)
	}
	checkSign(refuse, "replicas", s.Replicas)
	checkSign(refuse, "gpus", s.GPUs)
	checkSign(refuse, "startDelay", s.StartDelay)
	checkSign(refuse, "stopDelay", s.StopDelay)
	checkQuantity(refuse, "cpu", s.CPU, "250m")
	checkQuantity(refuse, "memory", s.Memory, "512Mi")
	if s.Volume != nil && !s.Volume.Shared && s.kind() != StatefulSet && (s.kind() == DaemonSet || s.replicas() > 1) {
		refuse("volume", "several pods cannot use one disk; use a statefulset, or make the volume shared")
	}
	if s.Budget != nil {
		s.Budget.check(refuse)
	}
}

func (s Spec) validate() error {
	var mistakes []error
	s.Check(func(key, format string, args ...any) {
		mistakes = append(mistakes, fmt.Errorf("workload %q: %s: %s", s.Name, key, fmt.Sprintf(format, args...)))
	})
	return errors.Join(mistakes...)
}

func checkName(refuse Refuse, key, name string) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		refuse(key, "%q is not a valid name; use up to 63 lower-case letters, digits and hyphens", name)
	}
}

func checkSign[T int | time.Duration](refuse Refuse, key string, value T) {
	if value < 0 {
		refuse(key, "this cannot be negative")
	}
}

func checkQuantity(refuse Refuse, key, amount, example string) {
	if parsed, err := resource.ParseQuantity(cmp.Or(amount, "0")); err != nil || parsed.Sign() < 0 {
		refuse(key, "%q is not a quantity; write it like %s", amount, example)
	}
}

func (b Budget) check(refuse Refuse) {
	if (b.MinAvailable == "") == (b.MaxUnavailable == "") {
		refuse("budget", "a budget takes exactly one of minAvailable and maxUnavailable")
		return
	}
	bound := intstr.Parse(b.MinAvailable + b.MaxUnavailable)
	if n, err := intstr.GetScaledValueFromIntOrPercent(&bound, 100, true); err != nil || n < 0 || (bound.Type == intstr.String && n > 100) {
		refuse("budget", "%q is not a number or a percentage", bound.String())
	}
}
