package store

import "github.com/fleettui/fleettui/model"

// SetPrices gives every machine and orphan its cost. The prices must not be changed afterwards.
func (s *Store) SetPrices(prices *model.Prices) {
	s.post(func() {
		if !prices.Equal(s.cloud.prices) {
			s.cloud.prices = prices
			s.cloud.touch(everyScope)
			s.orphans = s.priced(s.orphans)
		}
	})
}

// priced is a new list, with a copy of each orphan whose cost has changed.
func (s *Store) priced(orphans []*model.Orphan) []*model.Orphan {
	if len(orphans) == 0 {
		return orphans
	}
	return model.Map(orphans, func(orphan *model.Orphan) *model.Orphan {
		if cost := s.cloud.prices.PerMonth(orphan.Meter); cost != orphan.Cost {
			orphan = new(*orphan)
			orphan.Cost = cost
		}
		return orphan
	})
}

// price gives a machine of the pool its meter and its cost.
func (v *clusterState) price(m *model.Machine, pool *model.Pool) {
	m.Meter = pool.MeterOf(m, model.PoolState{Agent: pool.Agent, ScaleSet: pool.Set})
	m.Cost = v.cloud.prices.PerHour(m.Meter)
}
