package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Goal is what a machine made now would be. A pool that follows its image keeps
// the version that it uses, unless it uses none yet or a maintenance window is open.
func Goal(ctx context.Context, survey *nodepool.Survey) (model.Goal, error) {
	pool := survey.Pool
	goal := model.GoalOf(pool, survey.Seen.State, survey.Record, "")
	if pool.Kind.Has(model.GrowsByCount) || !model.Follows(pool, survey.Record) {
		return goal, nil
	}
	inUse := goal.Image.Version() != ""
	if inUse && !windowOpen(ctx, survey) {
		return goal, nil
	}
	latest, err := Latest(ctx, survey, goal.Image)
	switch {
	case err == nil && (!inUse || goal.Image.Before(latest)):
		goal.Image = latest
	case err != nil && !inUse && (!pool.Kind.Has(model.MadeByAKS) || goal.Image != ""):
		return goal, err
	}
	return goal, nil // with no image at all, AKS picks its latest
}

// windowOpen takes a window that cannot be read for closed, which keeps the pool as it is.
func windowOpen(ctx context.Context, survey *nodepool.Survey) bool {
	windows, err := survey.ReadWindows(ctx, false)
	return err == nil && windows.Open(time.Now())
}

// Latest is the newest version of an image that the pool can use in all its regions. An AKS pool may leave the image empty.
func Latest(ctx context.Context, survey *nodepool.Survey, image model.Image) (model.Image, error) {
	var latest model.Image
	where := ""
	if image.Source() == model.ImageAKS {
		profile, err := survey.ReadProfile(ctx)
		if err != nil {
			return "", err
		}
		latest = profile.LatestImage
	} else {
		stock, err := readImageStock(ctx, survey, image)
		if err != nil {
			return "", err
		}
		latest, where = stock.newestEverywhere(), " in "+strings.Join(stock.regions, " and ")
	}
	if latest == "" || image != "" && !latest.Family().Is(image.Family()) {
		return "", ops.Refuse(survey.Subject(), fmt.Sprintf("no version of image %s is on offer%s", cmp.Or(image.Family(), "(the default)"), where),
			"check the image in the config, or pin a version")
	}
	return latest, nil
}

// imageStock is the versions of a gallery or marketplace image that each of a pool's regions lists, oldest first.
type imageStock struct {
	regions  []string
	versions map[string][]model.Image
}

func readImageStock(ctx context.Context, survey *nodepool.Survey, image model.Image) (imageStock, error) {
	stock := imageStock{regions: regionsOf(survey), versions: map[string][]model.Image{}}
	for _, region := range stock.regions {
		versions, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Image, error) {
			return survey.Env.Cloud.ImageVersions(ctx, model.Region{Subscription: Subscription(survey.Pool), Location: region}, image.Family())
		})
		if err != nil && model.ClassOf(err) != model.FaultNotFound {
			return stock, fmt.Errorf("reading the versions of image %s: %w", image.Family(), err)
		}
		stock.versions[region] = versions
	}
	return stock, nil
}

// lacking lists the regions that do not list a version.
func (s imageStock) lacking(version model.Image) []string {
	return slices.DeleteFunc(slices.Clone(s.regions), func(region string) bool { return slices.ContainsFunc(s.versions[region], version.Is) })
}

func (s imageStock) newestEverywhere() model.Image {
	for _, version := range slices.Backward(s.versions[s.regions[0]]) {
		if len(s.lacking(version)) == 0 {
			return version
		}
	}
	return ""
}

// regionsWithout lists those of a pool's regions to which its image has not been replicated. A version
// that no region lists may only be excluded from latest, so then nothing is known against any.
func (s *site) regionsWithout(ctx context.Context, image model.Image) []string {
	if len(regionsOf(s.Survey)) < 2 || image.Version() == "" {
		return nil
	}
	stock, err := readImageStock(ctx, s.Survey, image)
	if err != nil {
		s.plan.Warn("image "+image.Short(), "its regions were not checked: "+err.Error(), "")
		return nil
	}
	if lacking := stock.lacking(image); len(lacking) < len(stock.regions) {
		return lacking
	}
	return nil
}
