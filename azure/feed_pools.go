package azure

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

// imagesEvery is slow, since images come out weekly and AKS allows one read a second.
const imagesEvery = 10 * time.Minute

// poolsFeed reads what the graph lacks: the machines of aks-machines pools, each pool's latest
// image, the VMs that only a Node names, and the NICs of instances that match no Node.
func (p *Poller) poolsFeed() *directFeed {
	latest := &latestImages{client: p.client, known: map[string]latestImage{}}
	return p.directFeed(model.FeedPools, func(pools []*model.Pool) []subject {
		var subjects []subject
		for _, pool := range pools {
			if !hasFacts(pool) {
				continue
			}
			s := subject{name: "pool " + pool.String(), every: imagesEvery}
			if pool.Kind.Has(model.MachineResources) {
				s.every = 2 * p.options.Interval
			}
			s.read = func(ctx context.Context) error { return p.readPoolFacts(ctx, pool, latest) }
			subjects = append(subjects, s)
		}
		return slices.Concat(subjects, p.unlistedVMs(pools), p.instanceNICs(pools))
	})
}

// hasFacts reports whether there is anyone to ask about the pool: its AKS cluster, or the source of its declared image.
func hasFacts(pool *model.Pool) bool {
	if pool.Kind.Has(model.MadeByAKS) {
		return pool.Cluster.ID != ""
	}
	return pool.Kind.Has(model.Declared) && imageFamily(pool) != ""
}

func (p *Poller) readPoolFacts(ctx context.Context, pool *model.Pool, latest *latestImages) error {
	facts := model.PoolFacts{Read: time.Now()}
	var err error
	if pool.Kind.Has(model.MachineResources) {
		facts.Machines, err = p.client.listMachines(ctx, pool.PoolRef)
		if err != nil {
			return err
		}
	}
	image, err := latest.of(ctx, pool)
	facts.Latest, facts.ImageProblem = image.image, image.problem
	if ctx.Err() == nil {
		p.sink.SetPoolFacts(pool.PoolRef, facts)
	}
	return err
}

type latestImage struct {
	image   model.Image
	problem string
	read    time.Time
}

// latestImages spares the pools whose machines are listed often a read of their image each time.
type latestImages struct {
	client *Client
	mu     sync.Mutex
	known  map[string]latestImage
}

// of returns an error only where trying again soon may help. Otherwise the problem is the pool's own.
func (l *latestImages) of(ctx context.Context, pool *model.Pool) (latestImage, error) {
	key := pool.String() + " " + string(imageFamily(pool))
	l.mu.Lock()
	latest := l.known[key]
	l.mu.Unlock()
	if pool.Kind.Has(model.MachineResources) && time.Since(latest.read) < imagesEvery {
		return latest, nil
	}
	image, err := l.client.latestImage(ctx, pool)
	switch class := model.ClassOf(err); {
	case err == nil && image == "":
		latest = latestImage{problem: "Azure offers no version of the pool's image in all of its regions", read: time.Now()}
	case err == nil:
		latest = latestImage{image: image, read: time.Now()}
	case class == model.FaultNotFound || class == model.FaultInvalid || class == model.FaultForbidden:
		latest = latestImage{problem: err.Error(), read: time.Now()}
	case latest.image == "":
		return latestImage{problem: err.Error()}, err
	default:
		return latest, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known[key] = latest
	return latest, nil
}

// latestImage is what AKS offers, or else the newest version that every region of the pool has.
func (c *Client) latestImage(ctx context.Context, pool *model.Pool) (model.Image, error) {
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
	return cmp.Or(pool.Goal.Image, value(pool.Spec).Template.Image).Family()
}

// regionsOf lists where the pool may make machines, the first choice first.
func regionsOf(pool *model.Pool) []model.Region {
	subscription := cmp.Or(pool.Group, pool.ScaleSet, pool.Cluster.ID).Subscription()
	var regions []model.Region
	for _, r := range value(pool.Spec).Template.Regions {
		if r.Region != "" && subscription != "" {
			regions = append(regions, model.Region{Subscription: subscription, Location: region(r.Region)})
		}
	}
	if len(regions) == 0 && subscription != "" && pool.Location != "" {
		regions = append(regions, model.Region{Subscription: subscription, Location: region(pool.Location)})
	}
	return regions
}
