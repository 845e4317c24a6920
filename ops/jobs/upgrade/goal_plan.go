package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

var bareVersion = regexp.MustCompile(`^\d[\d.-]*$`)

// goalPlanner settles the goal of one declared pool.
type goalPlanner struct {
	*nodepool.Survey
	plan     *ops.Plan
	template model.Template

	current, target model.Goal
	change          goalChange
}

func newGoalPlanner(plan *ops.Plan, survey *nodepool.Survey) *goalPlanner {
	pool, record := survey.Pool, survey.Record
	g := &goalPlanner{Survey: survey, plan: plan, template: pool.Spec.Template}
	g.current = model.GoalOf(pool, survey.Seen.State, record, "")
	g.change.From = goalState{Image: record.Image, Version: record.Version, Previous: record.Previous, Upgrade: record.Upgrade}
	if set := survey.Seen.State.ScaleSet; set != nil {
		g.change.From.Model = set.Image
	}
	g.target, g.change.To = g.current, g.change.From
	return g
}

func (g *goalPlanner) choose(ctx context.Context, request Request) error {
	var err error
	if request.Rollback {
		err = g.chooseRollback()
	} else if err = g.chooseVersion(ctx, request.Version, request.ahead); err == nil {
		err = g.chooseImage(ctx, model.Image(request.Image))
	}
	if err != nil {
		return err
	}
	g.Against(g.target)
	if g.change.Ran = g.ran(); g.change.Ran != nil && !request.Rollback {
		// A rollback leaves it, so that a second one finishes the first and does not reverse it.
		g.change.To.Previous = g.change.Ran
	}
	if set := g.Seen.State.ScaleSet; set != nil && !set.Image.Is(g.target.Image) {
		g.change.To.Model = g.target.Image
	}
	return nil
}

func override[T comparable](value, config T) *model.Override[T] {
	if value == config {
		return nil
	}
	return &model.Override[T]{Value: value, Config: config}
}

func (g *goalPlanner) chooseRollback() error {
	previous := g.Record.Previous
	if previous == nil {
		return ops.Refuse(g.Subject(), "no earlier image or version is recorded for it", "name the image to return to with --image")
	}
	if previous.Image != "" {
		g.target.Image, g.change.To.Image = previous.Image, override(previous.Image, g.template.Image)
	}
	if previous.Version != "" && !model.VersionMatches(previous.Version, g.current.Version) || g.current.Version == "" && previous.Version != "" {
		g.target.Version, g.change.To.Version = previous.Version, override(previous.Version, g.template.Version)
	}
	if previous.Template != "" && previous.Template != g.current.Template {
		g.plan.Warn(g.Subject(), "its template has changed too, and a rollback returns only the image and the Kubernetes version", "revert the template in the config")
	}
	return nil
}

func (g *goalPlanner) chooseVersion(ctx context.Context, version string, ahead bool) error {
	if version != "" && g.Pool.Kind.Has(model.ScaleSetModel) {
		return ops.Refuse(g.Subject(), "a scale set's Kubernetes version comes with its image", "use --image")
	}
	if version != "" {
		g.target.Version, g.change.To.Version = version, override(version, g.template.Version)
	}
	if g.target.Version == "" || version == "" && !g.RunsOtherThan(g.target.Version) {
		return nil
	}
	controlPlane := ""
	if ahead {
		controlPlane = version
	} else if g.Pool.Cluster.ID != "" {
		cluster, err := g.ReadAKS(ctx)
		if err != nil {
			return err
		}
		controlPlane = cluster.Version
	} else {
		g.plan.Warn(g.Subject(), "Azure does not know the control plane's version, so the skew is not checked", "")
	}
	return aksroll.CheckSkew(g.Pool, g.current.Version, g.target.Version, controlPlane)
}

func (g *goalPlanner) chooseImage(ctx context.Context, asked model.Image) error {
	switch {
	case asked == "" && !model.Follows(g.Pool, g.Record):
		if pin := g.Record.Image; pin != nil && pin.Config == g.template.Image {
			g.plan.Notef("An earlier job pinned %s to image %s; --image latest makes it track the latest.", g.Pool, g.current.Image.Short())
		}
		return nil
	case asked == "":
		return g.follow(ctx, g.current.Image.Family())
	case asked == "latest":
		asked = g.current.Image.Family()
	case bareVersion.MatchString(string(asked)):
		asked = g.current.Image.At(string(asked))
	}
	if fromAKS := asked.Source() == model.ImageAKS; fromAKS != g.Pool.Kind.Has(model.MadeByAKS) {
		example := "a version, latest, a gallery image's ID or publisher:offer:sku:version"
		if !fromAKS {
			example = "a version, latest, or an AKS node image's name"
		}
		return ops.Refuse(g.Subject(), fmt.Sprintf("a pool of kind %s cannot run image %s", g.Pool.Kind, asked), "give "+example)
	}
	if asked.Version() != "" {
		g.target.Image, g.change.To.Image = asked, override(asked, g.template.Image)
		return g.checkExists(ctx)
	}
	g.change.To.Image = override(asked, g.template.Image)
	if g.template.Image.Version() == "" && cmp.Or(g.template.Image, g.current.Image).Family().Is(asked.Family()) {
		g.change.To.Image = nil // the config says as much
	}
	return g.follow(ctx, asked)
}

func (g *goalPlanner) follow(ctx context.Context, family model.Image) error {
	latest, err := grow.Latest(ctx, g.Survey, family)
	if err == nil && (!latest.Before(g.current.Image) || !model.Follows(g.Pool, g.Record)) {
		g.target.Image = latest
	}
	return err
}

// checkExists refuses a version that is not out yet. Older ones cannot all be listed, and the canary tries them.
func (g *goalPlanner) checkExists(ctx context.Context) error {
	latest, err := grow.Latest(ctx, g.Survey, g.target.Image.Family())
	fromAKS := g.target.Image.Source() == model.ImageAKS
	switch {
	case fromAKS && ops.IsRefusal(err): // AKS tells only of the family that the pool has
		g.plan.Warn(g.Subject(), "AKS does not say whether it has image "+string(g.target.Image), "")
	case err != nil:
		return err
	case !latest.Before(g.target.Image):
	case fromAKS:
		return ops.Refuse(g.Subject(), fmt.Sprintf("image %s is newer than the latest that AKS has, %s", g.target.Image.Version(), latest.Version()), "check --image")
	default:
		g.plan.Warn(g.Subject(), fmt.Sprintf("image %s is newer than the latest, %s, so it is excluded from latest or does not exist", g.target.Image.Version(), latest.Version()), "")
	}
	return nil
}

// ran is what most of the outdated machines run, or nil if there are none.
func (g *goalPlanner) ran() *model.Goal {
	counts := map[model.Goal]int{}
	var commonest model.Goal
	for _, machine := range g.Seen.Machines {
		if len(machine.Drift) == 0 || machine.Image.Version() == "" {
			continue
		}
		runs := model.Goal{Image: machine.Image, Template: machine.Tags().Get(model.TagTemplate)}
		if g.target.Version != "" {
			runs.Version = machine.Version
		}
		if counts[runs]++; counts[runs] > counts[commonest] {
			commonest = runs
		}
	}
	if len(counts) == 0 {
		return nil
	}
	return &commonest
}

// redirects reports whether the goal that is on record would make other machines than the target.
func (g *goalPlanner) redirects() bool {
	from, to := g.change.From, g.change.To
	image, version := to.Image.Over(g.template.Image), to.Version.Over(g.template.Version)
	oldImage := from.Image.Over(g.template.Image)
	follows, followed := image.Version() == "", oldImage.Version() == ""
	return image != oldImage && (follows || followed || !g.target.Image.Is(g.current.Image)) ||
		version != from.Version.Over(g.template.Version) && !model.VersionMatches(g.current.Version, g.target.Version) ||
		from.Model.Version() != "" && to.Model != from.Model
}

func (g *goalPlanner) checkModel() {
	if set := g.Seen.State.ScaleSet; set != nil && g.change.To.Model != g.change.From.Model && set.UpgradeMode != "Manual" && set.UpgradeMode != "" {
		g.plan.Block(g.Subject(), fmt.Sprintf("its scale set's upgrade policy is %s, so Azure would reimage its instances without a drain", set.UpgradeMode),
			"set it with az vmss update --set upgradePolicy.mode=Manual")
	}
}
