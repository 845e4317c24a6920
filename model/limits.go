package model

// AutoscalerLimits are the minimum and maximum count of an autoscaled pool.
type AutoscalerLimits struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Limits are the pool's limits as they stand.
func (a *AgentPool) Limits() AutoscalerLimits { return AutoscalerLimits{Min: a.Min, Max: a.Max} }

// RaisedLimits says that a job has raised an autoscaler's limits for a surge, or is about to.
type RaisedLimits struct {
	Own AutoscalerLimits `json:"own"` // the pool's own, which go back
	// From and To are the limits before and after the latest write, which may not have arrived.
	From AutoscalerLimits `json:"from"`
	To   AutoscalerLimits `json:"to"`
	// Goal is the pool's image and version then. While they are the same, no upgrade has begun since.
	Goal Goal `json:"goal"`
}

// OwnLimits are the pool's limits without the raise, which may be nil. A limit that is no
// longer as a job left it has been set by someone else, and is the pool's own.
func (r *RaisedLimits) OwnLimits(agent *AgentPool) AutoscalerLimits {
	own := agent.Limits()
	if r == nil || !agent.Autoscaled {
		return own
	}
	if own.Min == r.To.Min || own.Min == r.From.Min {
		own.Min = r.Own.Min
	}
	if own.Max == r.To.Max || own.Max == r.From.Max {
		own.Max = max(r.Own.Max, own.Min)
	}
	own.Min = min(own.Min, own.Max)
	return own
}
