package graph

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

// imagesEvery is slow, since images come out weekly and AKS allows one read a second.
const imagesEvery = 10 * time.Minute

func init() { directFeeds[model.FeedPools] = poolsFeed }

// poolsFeed reads what the graph lacks: the machines of aks-machines pools, each pool's latest
// image, the VMs that only a Node names, and the NICs of instances that match no Node.
func poolsFeed(p *Poller) readLister {
	latest := &latestImages{client: p.client, shared: sharedImages{cache: p.options.Images, kinds: map[string]*sharedImage{}}}
	return func(pools []*model.Pool) []directRead {
		var reads []directRead
		kinds := imageKinds(pools)
		for _, pool := range pools {
			if !hasFacts(pool) {
				continue
			}
			s := directRead{name: "pool " + pool.String(), every: imagesEvery}
			if pool.Kind.Has(model.MachineResources) {
				s.every = p.interval(model.FeedPools)
			}
			var imageRead time.Time
			s.read = func(ctx context.Context) (err error) {
				imageRead, err = p.readPoolFacts(ctx, pool, kinds[pool], latest)
				return err
			}
			if s.every == imagesEvery {
				s.asOf = &imageRead
			}
			reads = append(reads, s)
		}
		return slices.Concat(reads, p.agentPools(pools), p.hiddenMachines(pools), p.unlistedVMs(pools), p.instanceNICs(pools))
	}
}

// hasFacts reports whether there is anyone to ask about the pool: its AKS cluster, or the source of its declared image.
func hasFacts(pool *model.Pool) bool {
	if pool.Kind.Has(model.MadeByAKS) {
		return pool.Cluster.ID != ""
	}
	return pool.Kind.Has(model.Declared) && imageFamily(pool) != ""
}

// readPoolFacts also returns when the image was read.
func (p *Poller) readPoolFacts(ctx context.Context, pool *model.Pool, kind string, latest *latestImages) (time.Time, error) {
	facts := model.PoolFacts{Read: time.Now()}
	var err error
	if pool.Kind.Has(model.MachineResources) {
		facts.Machines, err = p.client.ListMachines(ctx, pool.PoolRef)
		if err != nil {
			return time.Time{}, err
		}
	}
	image, err := latest.of(ctx, pool, kind)
	facts.Latest, facts.ImageProblem, facts.ImageDenied = image.image, image.problem, image.denied
	if ctx.Err() == nil {
		p.sink.SetPoolFacts(pool.PoolRef, facts)
	}
	if err != nil && model.ClassOf(err) != model.FaultLogin {
		return image.read, partlyRead{err}
	}
	return image.read, err
}

type latestImage struct {
	image   model.Image
	problem string
	denied  bool
	read    time.Time
}

// latestImages caches each pool's latest image, so that it is not read each time that the pool's machines are listed.
type latestImages struct {
	client *azure.Client
	known  sync.Map // by pool and image family
	shared sharedImages
}

// of returns an error where trying again soon may help, or where a denial hides whether the pool is up to date.
// Any other failure is shown on the pool, and leaves the feed live.
func (l *latestImages) of(ctx context.Context, pool *model.Pool, kind string) (latestImage, error) {
	key := pool.String() + " " + string(imageFamily(pool))
	cached, _ := l.known.Load(key)
	latest, _ := cached.(latestImage)
	if pool.Kind.Has(model.MachineResources) && time.Since(latest.read) < imagesEvery {
		return latest, nil
	}
	image, read, err := l.read(ctx, pool, kind)
	switch class := model.ClassOf(err); {
	case err == nil && image == "":
		latest = latestImage{problem: "Azure offers no version of the pool's image in all of its regions", read: time.Now()}
	case err == nil:
		latest = latestImage{image: image, read: read}
	case class == model.FaultForbidden && pool.Follows:
		return latestImage{problem: err.Error(), denied: true}, err
	case class == model.FaultNotFound || class == model.FaultInvalid || class == model.FaultForbidden:
		latest = latestImage{problem: err.Error(), denied: class == model.FaultForbidden, read: time.Now()}
	case latest.image == "":
		return latestImage{problem: err.Error()}, err
	default:
		return latest, err
	}
	l.known.Store(key, latest)
	return latest, nil
}

// read shares the question among the pools of a kind, unless that is "".
func (l *latestImages) read(ctx context.Context, pool *model.Pool, kind string) (model.Image, time.Time, error) {
	ask := func() (model.Image, error) { return readLatestImage(ctx, l.client, pool) }
	if kind != "" {
		return l.shared.of(ctx, kind, pool.Cluster.ID.Key(), ask)
	}
	image, err := ask()
	return image, time.Now(), err
}

// readLatestImage reads what AKS offers, or else the newest version that every region of the pool has.
func readLatestImage(ctx context.Context, c *azure.Client, pool *model.Pool) (model.Image, error) {
	if pool.Kind.Has(model.MadeByAKS) {
		profile, err := c.UpgradeProfile(ctx, pool.PoolRef)
		return profile.LatestImage, err
	}
	regions := regionsOf(pool)
	if len(regions) == 0 {
		regions = []model.Region{{}} // a gallery can be listed without one
	}
	var everywhere []model.Image
	for i, in := range regions {
		versions, err := c.ImageVersions(ctx, in, imageFamily(pool))
		if err != nil {
			return "", err
		}
		if i > 0 {
			versions = slices.DeleteFunc(versions, func(version model.Image) bool { return !slices.Contains(everywhere, version) })
		}
		everywhere = versions
	}
	if len(everywhere) == 0 {
		return "", nil
	}
	return everywhere[len(everywhere)-1], nil
}

func imageFamily(pool *model.Pool) model.Image {
	return cmp.Or(pool.Goal.Image, templateOf(pool).Image).Family()
}

// regionsOf lists where the pool may make machines, the first choice first.
func regionsOf(pool *model.Pool) []model.Region {
	subscription := cmp.Or(pool.Group, pool.ScaleSet, pool.Cluster.ID).Subscription()
	var regions []model.Region
	for _, r := range templateOf(pool).Regions {
		if r.Region != "" && subscription != "" {
			regions = append(regions, model.Region{Subscription: subscription, Location: azure.RegionName(r.Region)})
		}
	}
	if len(regions) == 0 && subscription != "" && pool.Location != "" {
		regions = append(regions, model.Region{Subscription: subscription, Location: azure.RegionName(pool.Location)})
	}
	return regions
}

// templateOf is empty for a pool that config does not declare.
func templateOf(pool *model.Pool) model.Template {
	return cmp.Or(pool.Spec, &model.PoolSpec{}).Template
}
