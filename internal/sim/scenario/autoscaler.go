package scenario

import "slices"

// Autoscaler is what a cluster autoscaler reports of the autoscaled pools. It scales none of them.
type Autoscaler struct {
	// Use the format of autoscalers up to 1.29, which has no errors.
	Text bool `yaml:"text"`
	// The pools that are in back-off.
	Backoff []Backoff `yaml:"backoff"`
}

// Backoff puts a pool in back-off, with Azure's error.
type Backoff struct {
	// The name of an autoscaled pool.
	Pool string `yaml:"pool"`
	// Azure's error code.
	Code string `yaml:"code"`
	// Azure's error message.
	Message string `yaml:"message"`
}

func (cl Cluster) checkAutoscaler(c checker) {
	if cl.Autoscaler == nil {
		return
	}
	c.refuseIf(cl.Context == "", "autoscaler", "its status needs a Kubernetes API; give the cluster a context")
	each(c.in("autoscaler"), "backoff", cl.Autoscaler.Backoff, func(b Backoff, c checker) {
		known := slices.ContainsFunc(cl.Pools, func(p Pool) bool { return p.Name == b.Pool && p.Autoscaled })
		c.refuseIf(!known, "pool", "%q is not among the cluster's autoscaled pools", b.Pool)
	})
}
