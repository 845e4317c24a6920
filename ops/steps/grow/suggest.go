package grow

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

const (
	// mostSuggested bounds the prices that are fetched, since a region has hundreds of sizes.
	mostSuggested = 24
	// suggestWait is how long a suggestion waits for prices and eviction rates.
	suggestWait = 5 * time.Second
)

// SizeQuery asks which sizes could do the work of a pool's own. What it leaves empty is as the pool has it.
type SizeQuery struct {
	Pool   *model.Pool
	Region string
	Zones  []string
	Spot   bool
	Count  int // how many machines the quota should have room for
	// Keep, if set, rules out further sizes.
	Keep func(model.Size) bool
}

// candidate is a size with what is known of it.
type candidate struct {
	model.Size
	room  model.Maybe[int] // machines that the quota has room for
	price model.Maybe[model.Money]
}

// SuggestSizes lists the sizes on offer in all the zones that are at least as large as the pool's own, and at most twice
// as large. Those that the quota has room for come first, by price. A quota, price or eviction rate that cannot be read shows as ?.
func SuggestSizes(ctx context.Context, env *ops.Env, q SizeQuery) (option.Suggestions, error) {
	if err := env.NeedAzure(); err != nil {
		return option.Suggestions{}, err
	}
	ownSize := q.complete()
	region := model.Region{Subscription: Subscription(q.Pool.PoolRef), Location: q.Region}
	var catalog []model.Size
	var quotas []model.Quota
	var reads errgroup.Group
	reads.Go(ops.Safely(func() (err error) { catalog, err = env.Cloud.Sizes(ctx, region); return err }))
	reads.Go(ops.Safely(func() error { quotas, _ = env.Cloud.Quotas(ctx, region); return nil }))
	if err := reads.Wait(); err != nil {
		return option.Suggestions{}, fmt.Errorf("cannot list the sizes of %s: %w", q.Region, err)
	}
	at := slices.IndexFunc(catalog, func(size model.Size) bool { return strings.EqualFold(size.Name, ownSize) })
	if at < 0 {
		return option.Suggestions{Note: fmt.Sprintf("No size is suggested, since %s does not offer the pool's own to compare with.", q.Region)}, nil
	}
	found := q.nearest(catalog, catalog[at], quotas)

	os, bill := q.Pool.OS(model.PoolState{Agent: q.Pool.Agent}, q.Pool.Machines), model.Bill{}
	for _, c := range found {
		bill[model.VMMeter(c.Name, q.Region, os, q.Spot)]++
	}
	var evictions map[string]string
	var detail errgroup.Group
	if q.Spot {
		detail.Go(ops.Safely(func() error {
			ctx, cancel := context.WithTimeout(ctx, suggestWait)
			defer cancel()
			evictions, _ = env.Cloud.SpotEvictionRates(ctx, q.Region, model.Map(found, func(c candidate) string { return c.Name }))
			return nil
		}))
	}
	prices := env.PricesOf(ctx, bill, suggestWait)
	if err := detail.Wait(); err != nil {
		return option.Suggestions{}, err
	}
	for i, c := range found {
		found[i].price = prices.PerHour(model.VMMeter(c.Name, q.Region, os, q.Spot))
	}
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(q.lacksRoom(a)-q.lacksRoom(b), cmp.Compare(a.rank(), b.rank()))
	})
	return q.show(found, catalog[at], prices, evictions), nil
}

// complete fills in the query from the pool, and returns the pool's own size.
func (q *SizeQuery) complete() (size string) {
	var own model.Template
	switch pool := q.Pool; {
	case pool.Agent != nil && pool.Kind.Has(model.GrowsByCount):
		own = model.Template{Sizes: []string{pool.Agent.Size}, Zones: pool.Agent.Zones, Spot: pool.Agent.Spot}
	case pool.Spec != nil:
		own = pool.Spec.Template
	}
	if len(q.Zones) == 0 {
		q.Zones = own.Zones
	}
	q.Region, q.Spot, q.Count = regionName(cmp.Or(q.Region, q.Pool.Location)), q.Spot || own.Spot, max(q.Count, 1)
	return cmp.Or(slices.Concat(own.Sizes, q.Pool.Sizes())...)
}

// nearest keeps the sizes that fit, and of those the ones most like the pool's own, newer generations first.
func (q *SizeQuery) nearest(catalog []model.Size, own model.Size, quotas []model.Quota) (found []candidate) {
	for _, size := range catalog {
		if q.fits(size, own) {
			found = append(found, candidate{Size: size, room: roomFor(size, q.Spot, quotas)})
		}
	}
	isOther := func(c candidate) int { return strings.Compare(c.Name, own.Name) & 1 }
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(isOther(a)-isOther(b), q.lacksRoom(a)-q.lacksRoom(b), a.VCPUs-b.VCPUs, cmp.Compare(a.MemoryGB, b.MemoryGB), generation(b.Name)-generation(a.Name))
	})
	return found[:min(len(found), mostSuggested)]
}

func (q *SizeQuery) fits(size, own model.Size) bool {
	return size.Restricted == "" && (size.SpotCapable || !q.Spot) && size.Arch == own.Arch &&
		!slices.ContainsFunc(q.Zones, func(zone string) bool { return !slices.Contains(size.Zones, zone) }) &&
		size.VCPUs >= own.VCPUs && size.VCPUs <= 2*own.VCPUs && size.MemoryGB >= own.MemoryGB &&
		size.GPUs >= own.GPUs && size.GPUs <= 2*own.GPUs && (q.Keep == nil || q.Keep(size))
}

// generation is the 5 of Standard_D4s_v5, and 0 for a size that has none.
func generation(size string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(size[strings.LastIndexByte(size, '_')+1:], "v"))
	return number
}

func roomFor(size model.Size, spot bool, quotas []model.Quota) model.Maybe[int] {
	room := math.MaxInt
	for _, quota := range quotas {
		if size.VCPUs > 0 && model.ContainsFold(quotaNames(size.Family, spot), quota.Name) {
			room = min(room, max(quota.Limit-quota.Used, 0)/size.VCPUs)
		}
	}
	return model.KnownIf(room, room < math.MaxInt)
}

// lacksRoom is 1 for a size that is known to have too little quota, for sorting.
func (q *SizeQuery) lacksRoom(c candidate) int {
	if room, known := c.room.Get(); known && room < q.Count {
		return 1
	}
	return 0
}

// rank puts an unknown price last.
func (c candidate) rank() model.Money {
	if price, known := c.price.Get(); known {
		return price
	}
	return math.MaxInt64
}

func (q *SizeQuery) show(found []candidate, own model.Size, prices *model.Prices, evictions map[string]string) option.Suggestions {
	if len(found) == 0 {
		return option.Suggestions{Note: fmt.Sprintf("No size like %s is on offer there.", own.Name)}
	}
	shown := option.Suggestions{Rows: make([][]string, len(found)), Note: "At least as large as " + own.Name + "."}
	column := func(heading string, cell func(candidate) string) {
		shown.Columns = append(shown.Columns, heading)
		for i, c := range found {
			shown.Rows[i] = append(shown.Rows[i], cell(c))
		}
	}
	column("SIZE", func(c candidate) string { return c.Name })
	column("VCPU", func(c candidate) string { return strconv.Itoa(c.VCPUs) })
	column("GIB", func(c candidate) string { return strconv.FormatFloat(c.MemoryGB, 'f', -1, 64) })
	if own.GPUs > 0 {
		column("GPU", func(c candidate) string { return strconv.Itoa(c.GPUs) })
	}
	if prices != nil {
		column(prices.Currency+"/H", func(c candidate) string { return c.price.String() })
		shown.Note += " " + prices.Label() + "."
	}
	column("QUOTA FOR", func(c candidate) string { return c.room.String() })
	if q.Spot {
		column("SPOT EVICTIONS/H", func(c candidate) string {
			if band := evictions[strings.ToLower(c.Name)]; band != "" {
				return strings.TrimSuffix(band, "%") + "%"
			}
			return model.UnknownText
		})
	}
	return shown
}
