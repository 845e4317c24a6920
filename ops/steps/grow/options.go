package grow

import (
	"cmp"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/option"
)

// Options are the choices of every job that adds machines.
type Options struct {
	Sizes        []string
	Zones        []string
	Regions      []string
	Spot         bool
	OnDemand     bool // with Spot: fall back to on-demand
	Partial      bool
	KeepTrying   time.Duration
	JoinTimeout  time.Duration
	RaiseMinimum bool
	// ResumeFailed consents to a write to a Failed or Canceled AKS pool, which resumes its upgrade.
	ResumeFailed bool

	surge bool // no user chooses it; see AsSurge
}

// AsSurge says that the machines take the place of others, so an autoscaler's limits rise only for a time.
func (o Options) AsSurge() Options {
	o.surge = true
	return o
}

// Bind ties the options to their flags and form fields. The form of a job whose
// main work is to add machines asks about sizes and zones up front.
func (o *Options) Bind(pools []*model.Pool, main bool) option.List {
	pool, template := new(model.Pool), model.Template{}
	if len(pools) > 0 {
		if pool = pools[0]; pool.Spec != nil {
			template = pool.Spec.Template
		}
	}
	own := func(values ...string) string { return cmp.Or(strings.Join(values, ", "), "the pool's own") }
	offering := option.List{
		{Name: "size", Value: option.Strings(&o.Sizes), Default: "the pool's", Help: "a VM `size`; repeats, in order of preference",
			Label: "Sizes", Lookup: true, Row: 30, Common: main, Placeholder: own(template.Sizes...), Hint: "In order of preference. When one is out of stock, the shortfall moves to the next."},
		{Name: "zone", Value: option.Strings(&o.Zones), Default: "the pool's", Help: "an availability `zone`; repeats",
			Label: "Zones", Row: 30, Common: main, Placeholder: own(template.Zones...), Hint: "Machines spread evenly, and leave out a zone that is out of stock."},
		{Name: "region", Value: option.Strings(&o.Regions), Default: "the pool's", Help: "an Azure `region`; repeats, in order of preference",
			Label: "Regions", Row: 30, Placeholder: own(), Hint: "In order of preference."},
		{Name: "spot", Value: option.Bool(&o.Spot), Help: "make spot machines",
			Label: "Spot", Row: 30, Hint: "Spot machines cost less, and Azure may take them back."},
		{Name: "on-demand", Value: option.Bool(&o.OnDemand), Help: "with --spot, fall back to on-demand machines",
			Label: "Else on-demand", Row: 30, Hint: "Fall back to on-demand when there is no spot capacity."},
	}
	if pool.Kind.Has(model.GrowsByCount) { // a count chooses none of these, so the form leaves them out
		for i := range offering {
			offering[i].Label = ""
		}
	}
	return append(offering, option.List{
		{Name: "partial", Value: option.Bool(&o.Partial), Help: "make as many as quota and addresses allow",
			Label: "Take what fits", Row: 32, Hint: "If quota or addresses allow fewer, make that many."},
		{Name: "keep-trying", Value: option.Duration(&o.KeepTrying), Help: "keep looking for capacity for this `time`",
			Label: "Keep trying for", Row: 32, Hint: "Go on asking for scarce capacity for this long."},
		JoinTimeoutOption(&o.JoinTimeout, 32),
		{Name: "raise-min", Value: option.Bool(&o.RaiseMinimum), Help: "on an autoscaled pool, add machines by raising its minimum",
			Label: "Raise the minimum", Row: 31, Common: pool.Agent != nil && pool.Agent.Autoscaled, Hint: "An autoscaled pool grows only by raising its minimum."},
		ResumeFailedOption(&o.ResumeFailed, 32),
	}...)
}

// JoinTimeoutOption limits the wait for a new machine's Node.
func JoinTimeoutOption(field *time.Duration, row int) option.Option {
	return option.Option{Name: "join-timeout", Value: option.Duration(field), Default: model.Short(DefaultJoinTimeout), Help: "the `time` allowed for a new machine's Node to become Ready",
		Label: "Join timeout", Row: row, Hint: "A new machine that has not joined by then is cleaned up."}
}

// ResumeFailedOption is the consent to a write to a Failed or Canceled AKS pool.
func ResumeFailedOption(field *bool, row int) option.Option {
	return option.Option{Name: "resume-failed-upgrade", Value: option.Bool(field), Help: "write to a Failed or Canceled AKS pool, which resumes its upgrade",
		Label: "Resume failed upgrade", Row: row, Hint: "Any write to a Failed or Canceled AKS pool resumes its upgrade. This allows it."}
}
