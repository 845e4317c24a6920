package grow

import "time"

// Options are the choices of every job that adds machines.
type Options struct {
	Sizes        []string      `flag:"size"`
	Zones        []string      `flag:"zone"`
	Regions      []string      `flag:"region"`
	Spot         bool          `flag:"spot"`
	OnDemand     bool          `flag:"on-demand"` // with Spot: fall back to on-demand
	Partial      bool          `flag:"partial"`
	KeepTrying   time.Duration `flag:"keep-trying"`
	JoinTimeout  time.Duration `flag:"join-timeout"`
	RaiseMinimum bool          `flag:"raise-min"`
	// ResumeFailed consents to a write to a Failed or Canceled AKS pool, which resumes its upgrade.
	ResumeFailed bool `flag:"resume-failed-upgrade"`
}
