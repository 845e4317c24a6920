package migrate

import (
	"iter"
	"math"

	"github.com/fleettui/fleettui/model"
)

// capacity sets the machines of the two pools against each other: NewWeight old ones are worth OldWeight new ones.
type capacity struct {
	Olds      int `json:"olds"`
	News      int `json:"news"`
	OldWeight int `json:"oldWeight"`
	NewWeight int `json:"newWeight"`
}

// resource is something that the new pool must have as much of as the old.
type resource struct {
	name   string
	amount func(model.Size) float64
}

var resources = []resource{
	{"vCPUs", func(s model.Size) float64 { return float64(s.UsableVCPUs()) }},
	{"GiB of memory", func(s model.Size) float64 { return s.MemoryGB }},
	{"GPUs", func(s model.Size) float64 { return float64(s.GPUs) }},
}

// weigh goes by the resource in which the new size falls furthest short of the old, and returns that too.
func weigh(olds int, from, to model.Size) (capacity, resource) {
	binding := resources[0]
	for _, r := range resources[1:] {
		if r.amount(to) > 0 && r.amount(from)*binding.amount(to) > binding.amount(from)*r.amount(to) {
			binding = r
		}
	}
	whole := func(size model.Size) int { return max(int(math.Round(binding.amount(size)*100)), 1) }
	c := capacity{Olds: olds}.weighted(whole(from), whole(to))
	c.News = c.inNew(olds)
	return c, binding
}

func (c capacity) weighted(oldWeight, newWeight int) capacity {
	common := gcd(oldWeight, newWeight)
	c.OldWeight, c.NewWeight = oldWeight/common, newWeight/common
	return c
}

// withCount gives the new pool another count, so that each of its machines stands for an equal share of the old pool.
func (c capacity) withCount(news int) capacity {
	if news != c.News && c.Olds > 0 {
		c = c.weighted(news, c.Olds)
	}
	c.News = news
	return c
}

// inNew is how many new machines it takes to match so many old ones.
func (c capacity) inNew(olds int) int { return ceilDiv(olds*c.OldWeight, c.NewWeight) }

// limit is the weight that both pools may have together. Machines come whole, so it is never
// less than what lets some new machine come, or some old one go, at every point on the way.
func (c capacity) limit(surge, unavailable int) int {
	base := c.Olds * c.OldWeight
	if c.Olds == 0 {
		return c.News * c.NewWeight
	}
	return max(base+surge*c.OldWeight, base+c.OldWeight+c.NewWeight-1-unavailable*c.OldWeight, c.News*c.NewWeight)
}

// fullest yields, for each number of old machines, the most new ones that the limit allows beside them.
func (c capacity) fullest(limit int) iter.Seq2[int, int] {
	return func(yield func(olds, news int) bool) {
		for olds := c.Olds; olds >= 0; olds-- {
			if !yield(olds, min(c.News, (limit-olds*c.OldWeight)/c.NewWeight)) {
				return
			}
		}
	}
}

// peak is the most that both pools take together of something that an old and a new machine take so much of.
func (c capacity) peak(limit, eachOld, eachNew int) (most int) {
	for olds, news := range c.fullest(limit) {
		most = max(most, olds*eachOld+news*eachNew)
	}
	return most
}

// coversZones reports whether the limit lets a migration finish when some old machines have pods that only a new
// machine in the same zone can take. tied counts those for each of the new pool's zones. A scale set fills
// its zones evenly, and is taken to pick the least useful of the emptiest.
func (c capacity) coversZones(limit, unavailable int, tied []int) bool {
	olds, news, untied := c.Olds, 0, c.Olds
	landed, gone := make([]int, len(tied)), make([]int, len(tied))
	for _, count := range tied {
		untied -= count
	}
	for len(tied) > 0 && news < c.News {
		if olds*c.OldWeight+(news+1)*c.NewWeight <= limit {
			worst := 0
			for zone := range tied {
				if landed[zone] < landed[worst] || landed[zone] == landed[worst] && tied[zone]-gone[zone] < tied[worst]-gone[worst] {
					worst = zone
				}
			}
			landed[worst], news = landed[worst]+1, news+1
			continue
		}
		if (olds-1)*c.OldWeight+news*c.NewWeight < (c.Olds-unavailable)*c.OldWeight {
			return false
		}
		ready := -1
		for zone := range tied {
			if gone[zone] < tied[zone] && landed[zone]*c.NewWeight >= (gone[zone]+1)*c.OldWeight {
				ready = zone
			}
		}
		switch olds--; {
		case ready >= 0:
			gone[ready]++
		case untied > 0:
			untied--
		default:
			return false
		}
	}
	return true
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
