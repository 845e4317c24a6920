package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/controlplane"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// hopPart takes a control plane up one hop.
type hopPart struct{ spec controlplane.Spec }

func (p hopPart) String() string               { return p.pool().String() + "@" + p.spec.Goal() }
func (p hopPart) pool() model.PoolRef          { return p.spec.Lock() }
func (p hopPart) machines() []model.MachineRef { return nil }

func (p hopPart) run(ctx context.Context, job *ops.Job) error {
	return controlplane.Run(ctx, job, p.spec)
}

func (p hopPart) undo(ctx context.Context, job *ops.Job) error {
	return controlplane.Undo(ctx, job, p.spec)
}

func (p hopPart) checkHealth(ctx context.Context, job *ops.Job) error {
	return controlplane.CheckHealth(ctx, job, p.spec)
}

func (p hopPart) observe(ctx context.Context, job *ops.Job, expect rollout.Expect) []ops.TargetResult {
	return []ops.TargetResult{controlplane.Observe(ctx, job, p.spec, expect.Finished)}
}

func (p hopPart) accept(control ops.Control) error {
	if control.Verb == ops.VerbPause {
		return nil
	}
	return ops.Refuse(p.pool().Subject(), fmt.Sprintf("AKS upgrades its control plane, where there is nothing to %s", control.Verb), "")
}

// turnSpec is one roll of a pool in a cluster's upgrade. Only once the control plane has moved does
// AKS say what the pool may go to, and with which image. So the pool is planned again at its turn.
type turnSpec struct {
	Version string `json:"version"` // with a patch only if the user named one
	// Interim means that a later step rolls the pool again.
	Interim bool `json:"interim,omitempty"`
	// Planned and Consents are what the user agreed to.
	Planned  partSpec      `json:"planned"`
	Consents []ops.Consent `json:"consents,omitempty"`

	Rollout     rollout.Options `json:"rollout"`
	Drain       drain.Options   `json:"drain"`
	AllowShrink bool            `json:"allowShrink,omitempty"`
}

func (t *turnSpec) request(version string) Request {
	return Request{Version: version, Rollout: t.Rollout, Drain: t.Drain, AllowShrink: t.AllowShrink}
}

func (t *turnSpec) name(pool model.PoolRef) string { return pool.String() + "@" + t.Version }

// round is the plan made at a pool's turn. There are several if AKS offers the pool no way straight to the version.
type round struct {
	Part  partSpec `json:"part"`
	Short bool     `json:"short,omitempty"` // it ends before the version
	// Left has the machines of the job's plan that may no longer be replaced, such as one marked do-not-disrupt since.
	Left []ops.Target `json:"left,omitempty"`
}

// roundFact holds a turn's rounds, by their number from 1.
const roundFact ops.Fact[round] = "upgrade/round"

const (
	// driftWithin is how long Karpenter may take to notice a new control plane.
	driftWithin = 30 * time.Minute
	turnPoll    = 15 * time.Second
)

type turnPart struct {
	ref  model.PoolRef
	spec *turnSpec
}

func (p turnPart) String() string               { return p.spec.name(p.ref) }
func (p turnPart) pool() model.PoolRef          { return p.ref }
func (p turnPart) machines() []model.MachineRef { return p.spec.Planned.part().machines() }

func (p turnPart) accept(control ops.Control) error {
	if control.Verb == ops.VerbPause { // AKS finishes the pool that it is rolling
		return nil
	}
	return p.spec.Planned.part().accept(control)
}

func (p turnPart) checkHealth(ctx context.Context, job *ops.Job) error {
	if p.spec.Interim {
		return nil
	}
	return p.spec.Planned.part().checkHealth(ctx, job)
}

// latest is the turn's newest round and the scope that it runs in. The scope is nil if there is none.
func (p turnPart) latest(job *ops.Job) (round, *ops.Job) {
	rounds := roundFact.All(job)
	switch key := strconv.Itoa(len(rounds)); len(rounds) {
	case 0:
		return round{}, nil
	case 1:
		return rounds[key], job
	default:
		return rounds[key], job.Scope(key)
	}
}

func (p turnPart) run(ctx context.Context, job *ops.Job) error {
	for planned := false; ; planned = true {
		last, scope := p.latest(job)
		if scope != nil {
			// A resume tries again what the last round left.
			if err := last.Part.part().run(ctx, scope); err != nil || !last.Short && (planned || len(last.Left) == 0) {
				return err
			}
			scope.Gauges()
		}
		rounds := len(roundFact.All(job))
		switch next, err := p.plan(ctx, job); {
		case err != nil || next == nil && scope == nil:
			return err
		case next == nil:
			last.Left = nil
			return roundFact.Set(job, strconv.Itoa(rounds), last)
		default:
			if err := roundFact.Set(job, strconv.Itoa(rounds+1), *next); err != nil {
				return err
			}
		}
	}
}

func (p turnPart) undo(ctx context.Context, job *ops.Job) error {
	if last, scope := p.latest(job); scope != nil {
		return last.Part.part().undo(ctx, scope)
	}
	return nil
}

func (p turnPart) observe(ctx context.Context, job *ops.Job, expect rollout.Expect) []ops.TargetResult {
	last, scope := p.latest(job)
	if p.spec.Interim {
		target := ops.TargetResult{Name: p.String(), Group: p.ref.String()}
		if expect.Finished {
			return []ops.TargetResult{target.As(ops.Done, "it reached Kubernetes "+p.spec.Version+" on its way")}
		}
		return []ops.TargetResult{job.Undone(target, "its roll did not finish", job.Touched())}
	}
	if scope == nil || last.Short {
		last.Part, scope = p.spec.Planned, job
		if planned := last.Part.AKS; planned != nil {
			last.Part.AKS = new(*planned)
			last.Part.AKS.Goal = model.Goal{Version: p.spec.Version}
		}
	}
	targets := last.Part.part().observe(ctx, scope, expect)
	for _, left := range last.Left {
		targets = append(targets, ops.TargetResult{Name: left.Name, ID: left.ID, Group: p.ref.String()}.As(ops.Held, model.List(left.Details, 1)))
	}
	return targets
}

// plan takes the pool's Lease and plans its next round. It is nil if the pool has the version.
func (p turnPart) plan(ctx context.Context, job *ops.Job) (*round, error) {
	ctx, unbind := context.WithCancel(ctx)
	defer unbind()
	if p.ref.Cluster.Context != "" {
		if _, err := job.TakePool(ctx, p.ref); err != nil {
			return nil, err
		}
	}
	survey, err := p.awaitPool(ctx, job)
	if err != nil || !behind(oldestIn(survey), p.spec.Version) {
		return nil, err
	}
	var next round
	d, err := ops.Retry(ctx, job, func(ctx context.Context) (*draft, error) {
		version, err := p.chooseVersion(ctx, survey)
		if err != nil {
			return nil, err
		}
		next.Short = behind(version, p.spec.Version)
		request := p.spec.request(version)
		request.atTurn = true
		d := &draft{pool: &model.Pool{PoolRef: p.ref}, part: partSpec{Pool: p.ref}}
		return d, d.toVersion(ctx, survey, request)
	})
	if err == nil {
		err = d.plan.Err()
	}
	if err != nil || d.idle() {
		return nil, err
	}
	if what := p.changed(d); what != "" {
		return nil, job.PoolChanged(p.ref, what)
	}
	next.Left = slices.DeleteFunc(d.plan.Left, func(left ops.Target) bool {
		return !slices.ContainsFunc(p.machines(), func(ref model.MachineRef) bool { return ref.Name == left.Name })
	})
	d.quieten()
	next.Part = d.part
	return &next, nil
}

// awaitPool reads the pool once AKS has no operation on it, and Karpenter has seen the new control plane.
// A node that Karpenter launched before that would have the old version.
func (p turnPart) awaitPool(ctx context.Context, job *ops.Job) (*nodepool.Survey, error) {
	const cause = "turn"
	defer job.Release(cause)
	for began, wait := time.Now(), time.Second; ; wait = min(2*wait, turnPoll) {
		survey, err := ops.Retry(ctx, job, func(ctx context.Context) (*nodepool.Survey, error) { return inspect(ctx, job.Env, p.ref) })
		if err != nil {
			return nil, err
		}
		unnoticed := func(m *model.Machine) bool {
			return behind(m.Version, p.spec.Version) && len(m.Drift) == 0 && m.Phase != model.PhaseDeleting
		}
		switch agent := survey.Agent(); {
		case agent != nil && !model.Settled(agent.State):
			job.Hold(cause, ops.Hold{Reason: fmt.Sprintf("AKS is busy with pool %s (%s)", p.ref, agent.State)})
		case !p.ref.Kind.Has(model.NodePoolRules) || !slices.ContainsFunc(survey.Seen.Machines, unnoticed):
			return survey, nil
		case time.Since(began) >= driftWithin:
			return nil, fmt.Errorf("after %s, Karpenter has not reported the old nodes as drifted; check its controller, then resume the job", model.Short(driftWithin))
		default:
			job.Hold(cause, ops.Hold{Reason: fmt.Sprintf("Karpenter has yet to report the nodes of %s as drifted", p.ref), Until: began.Add(driftWithin)})
		}
		if err := ops.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// chooseVersion is the control plane's own patch of the turn's version. If AKS offers
// the pool only an earlier minor version, it is the furthest of those.
func (p turnPart) chooseVersion(ctx context.Context, survey *nodepool.Survey) (string, error) {
	agent, version := survey.Agent(), p.spec.Version
	if agent == nil {
		cluster, err := survey.ReadAKS(ctx)
		if err == nil && model.VersionMatches(cluster.Version, version) {
			version = cluster.Version
		}
		return version, err
	}
	profile, err := survey.ReadProfile(ctx)
	if err != nil || !behind(agent.Version, version) || slices.ContainsFunc(profile.Versions, func(v string) bool { return model.VersionMatches(v, version) }) {
		return version, err
	}
	var furthest string
	for _, offered := range profile.Versions {
		if model.MinorsBetween(agent.Version, offered) > 0 && model.MinorsBetween(offered, version) > 0 && model.AtLeast(offered, furthest) {
			furthest = offered
		}
	}
	return cmp.Or(furthest, version), nil
}

// changed says how the pool's new plan goes beyond the one that the user agreed to, or "".
func (p turnPart) changed(d *draft) string {
	for _, consent := range d.plan.Consents {
		if !slices.ContainsFunc(p.spec.Consents, func(given ops.Consent) bool { return given.Word == consent.Word }) {
			return "it now needs a consent that was not given: " + consent.Prompt
		}
	}
	was, now := p.spec.Planned, d.part
	switch {
	case was.AKS != nil && now.AKS != nil && !was.AKS.SameOwnSettings(*now.AKS):
		return "someone else changed its upgrade settings"
	case was.Rollout != nil && now.Rollout != nil && !p.ref.Kind.Has(model.GrowsOnDemand) && was.Rollout.Desired != now.Rollout.Desired:
		return fmt.Sprintf("it is to have %s, and the plan was for %d", model.Count(now.Rollout.Desired, "machine"), was.Rollout.Desired)
	}
	return ""
}
