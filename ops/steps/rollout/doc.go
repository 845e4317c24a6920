// Package rollout replaces chosen machines of one pool within a surge and an
// unavailable bound. It is the engine of the upgrade, replace and repair jobs.
//
// Plan freezes a Spec. Run then loops: it observes the pool, lets package pace
// decide, and acts through packages grow, drain and remove. Where an autoscaler
// or Karpenter makes the machines, it only paces their removal.
package rollout
