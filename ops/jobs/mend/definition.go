// Package mend holds the restart, reimage and redeploy jobs, which mend a machine in place.
//
// Each drains a machine, has Compute act on that one VM, waits for a new boot ID and
// a rollout's readiness checks, and lifts its own cordon. An action that is sent
// twice is done twice, so one whose answer was lost is sent again only once the VM's
// state shows that Azure never took it.
package mend

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const (
	defaultUnavailable = "1"
	// defaultNoticeTimeout is Azure's longest notice, and some minutes for a request that was slow to leave.
	defaultNoticeTimeout = 20 * time.Minute
)

// Options are the choices of the three jobs. Journals hold them.
type Options struct {
	MaxUnavailable string         `json:"maxUnavailable,omitempty"` // a number or a percentage
	OutsideAKS     bool           `json:"outsideAKS,omitempty"`
	MinReady       *time.Duration `json:"minReady,omitempty"`
	NoticeTimeout  time.Duration  `json:"noticeTimeout,omitempty"`
	JoinTimeout    time.Duration  `json:"joinTimeout,omitempty"`
}

func (o *Options) bind() option.List {
	return option.List{
		{Name: "outside-aks", Value: option.Bool(&o.OutsideAKS), Help: "act on AKS nodes through Compute, which AKS does not support",
			Label: "Go outside AKS", Row: 9, Common: true, Hint: "An AKS node needs this. The supported way is to replace it."},
		{Name: "max-unavailable", Value: option.IntOrPercent(&o.MaxUnavailable), Default: defaultUnavailable, Settable: true,
			Help:  "the `number` or percentage of a pool's machines that may be down at once",
			Label: "Max unavailable", Row: 10, Common: true, Hint: "How many of the pool may be down at once, for any reason: a number or a percentage."},
		{Name: "min-ready", Value: option.OptionalDuration(&o.MinReady), Default: model.Short(rollout.DefaultMinReady), Settable: true,
			Help:  "the `time` for which a node must be Ready again before it is uncordoned",
			Label: "Ready for", Row: 12, Hint: "How long a node must stay Ready to pass."},
		{Name: "notice-timeout", Value: option.Duration(&o.NoticeTimeout), Default: model.Short(defaultNoticeTimeout), Settable: true,
			Help:  "the `time` for which Azure may hold the action back; one that was never answered is looked for this long",
			Label: "Notice timeout", Row: 13, Hint: "How long Azure may hold the action back as a scheduled event."},
		{Name: "join-timeout", Value: option.Duration(&o.JoinTimeout), Default: model.Short(grow.DefaultJoinTimeout), Settable: true,
			Help:  "the `time` allowed for a node to come back",
			Label: "Join timeout", Row: 14, Hint: "A node that is not back by then stays cordoned, and the job stops."},
	}
}

func (o Options) withDefaults() Options {
	o.MaxUnavailable, o.MinReady = cmp.Or(o.MaxUnavailable, defaultUnavailable), cmp.Or(o.MinReady, new(rollout.DefaultMinReady))
	o.NoticeTimeout, o.JoinTimeout = cmp.Or(o.NoticeTimeout, defaultNoticeTimeout), cmp.Or(o.JoinTimeout, grow.DefaultJoinTimeout)
	return o
}

// Request is what the three requests have in common.
type Request struct {
	Machines []string
	Options  Options
	Drain    drain.Options
}

// The requests.
type (
	// RestartRequest reboots machines.
	RestartRequest Request
	// ReimageRequest gives machines a fresh OS disk, of the image version that they have.
	ReimageRequest Request
	// RedeployRequest moves machines to other hosts.
	RedeployRequest Request
)

// Kind implements ops.Request.
func (RestartRequest) Kind() ops.Kind { return ops.Kind(model.Restart) }

// Kind implements ops.Request.
func (ReimageRequest) Kind() ops.Kind { return ops.Kind(model.Reimage) }

// Kind implements ops.Request.
func (RedeployRequest) Kind() ops.Kind { return ops.Kind(model.Redeploy) }

// RestartDefinition describes the restart job.
func RestartDefinition() ops.Definition {
	return define(ops.Info{Summary: "Drain machines, reboot them, and let pods back", Help: help, Example: "restart staging/edge-k2m9x", Key: "E", KeyHelp: "Drain and reboot machines"},
		func(r *RestartRequest) *Request { return (*Request)(r) })
}

// ReimageDefinition describes the reimage job.
func ReimageDefinition() ops.Definition {
	return define(ops.Info{Summary: "Drain machines, give them a fresh OS disk, and let pods back", Help: reimageHelp, Example: "reimage staging-ci000002", Key: "M", KeyHelp: "Drain machines, and wipe their OS disks"},
		func(r *ReimageRequest) *Request { return (*Request)(r) })
}

// RedeployDefinition describes the redeploy job.
func RedeployDefinition() ops.Definition {
	return define(ops.Info{Summary: "Drain machines, move them to other hosts, and let pods back", Help: redeployHelp, Example: "redeploy prod/gpu-k2m9x", Key: "Y", KeyHelp: "Drain machines, and move them to other hosts"},
		func(r *RedeployRequest) *Request { return (*Request)(r) })
}

func define[R ops.Request](info ops.Info, common func(*R) *Request) ops.Definition {
	var zero R
	action := model.VMAction(zero.Kind())
	info.Target, info.Needs, info.Access, info.Grants = ops.OnMachines, model.Restartable, access, grants
	return ops.Define(ops.Recipe[R, spec]{
		Info: info,
		Bind: func(request *R, _ []*model.Pool) ops.Params {
			r := common(request)
			// --max-unavailable bounds the drains too.
			draining := slices.DeleteFunc(r.Drain.Bind(drain.Use{Main: true}), func(o option.Option) bool {
				return o.Name == "max-draining" || o.Name == "delete-local-data" && action.KeepsLocalData()
			})
			return ops.Params{Names: option.WholeStrings(&r.Machines), Options: append(r.Options.bind(), draining...)}
		},
		Plan: func(ctx context.Context, env *ops.Env, request R, plan *ops.Plan) (spec, error) {
			return planJob(ctx, env, action, *common(&request), plan)
		},
		Run: run, Undo: undo, Observe: observe, Accept: accept,
	})
}

func accept(s spec, control ops.Control) error {
	if control.Verb == ops.VerbSet && control.Target == "max-unavailable" {
		for _, p := range s.Pools {
			if rollout.RoundDown(control.Value, len(p.Baseline.Members)) == 0 {
				return ops.Usagef("max-unavailable: %q would let no machine of pool %s go down; give at least 1, or pause the job", control.Value, p.Pool)
			}
		}
	}
	return drain.Accept(control, s.machines())
}
