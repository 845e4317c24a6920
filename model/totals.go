package model

import (
	"fmt"
	"slices"
	"strings"
)

// NodeUnknown reports whether the machine may have a Node that could not be read or matched.
func (m *Machine) NodeUnknown() bool { return m.Node == nil && m.Phase == PhaseUnknown }

// VMUnknown reports whether the machine's Node names a VM that Azure has neither shown nor denied.
func (m *Machine) VMUnknown() bool { return m.ID != "" && !m.InAzure() && m.Phase != PhaseNoVM }

// UpToDate is known once a difference is found, or all that could differ has been read.
func (m *Machine) UpToDate() Maybe[bool] {
	return KnownIf(len(m.Drift) == 0, len(m.Drift) > 0 || !m.DriftUnknown)
}

// totalOf is a count that lacks something if it is in doubt.
func totalOf(count int, doubt bool) Total[int] {
	if doubt {
		return Total[int]{Sum: count, Lacks: 1}
	}
	return Total[int]{Sum: count}
}

// CountTotal is how many machines the pool has.
func (p *Pool) CountTotal() Total[int] { return totalOf(p.Count, p.CountUnknown || p.CountPartial) }

// ReadyTotal is how many of them have a Ready Node.
func (p *Pool) ReadyTotal() Total[int] { return totalOf(p.Ready, p.ReadyUnknown || p.ReadyPartial) }

// OutdatedTotal is how many an upgrade would replace. It lacks each machine that could not be judged.
func (p *Pool) OutdatedTotal() Total[int] {
	return Total[int]{Sum: p.Outdated, Lacks: max(p.Unjudged, p.CountTotal().Lacks)}
}

// Sizes lists the VM sizes of the pool's machines, the commonest first.
func (p *Pool) Sizes() []string {
	var sizes []string
	var counts []int
	for _, m := range p.Machines {
		if at := slices.IndexFunc(sizes, func(size string) bool { return size == m.Size || strings.EqualFold(size, m.Size) }); at >= 0 {
			counts[at]++
		} else if m.Size != "" {
			sizes, counts = append(sizes, m.Size), append(counts, 1)
		}
	}
	return slices.SortedStableFunc(slices.Values(sizes), func(a, b string) int {
		return counts[slices.Index(sizes, b)] - counts[slices.Index(sizes, a)]
	})
}

// SizeMismatch names the sizes in use that the config does not list for the pool, or is "".
// That is no drift: `create --size` may ask for any size, so an upgrade leaves such machines alone.
func (p *Pool) SizeMismatch() string {
	if p.Spec == nil || len(p.Spec.Template.Sizes) == 0 {
		return ""
	}
	listed := p.Spec.Template.Sizes
	others := slices.DeleteFunc(p.Sizes(), func(size string) bool { return ContainsFold(listed, size) })
	if len(others) == 0 {
		return ""
	}
	count := 0
	for _, m := range p.Machines {
		if ContainsFold(others, m.Size) {
			count++
		}
	}
	return fmt.Sprintf("%s of size %s, where the config has %s", Count(count, "machine"), List(others, 2), List(listed, 2))
}

// Total adds a count up over the cluster's pools. It lacks something while whole pools may be missing from view.
func (c *Cluster) Total(of func(*Pool) Total[int]) Total[int] {
	total := totalOf(0, c.PoolsUnknown())
	for _, pool := range c.Pools {
		total = total.Plus(of(pool))
	}
	return total
}

// PoolsUnknown reports whether neither AKS nor the Nodes have said which pools there are.
func (c *Cluster) PoolsUnknown() bool {
	return c.AKS == nil && c.Source(FeedNodes).State != SourceLive && (c.Context != "" || c.AKSUnknown || len(c.Pools) == 0)
}
