package model

import (
	"maps"
	"math"
	"strconv"
	"time"
)

// Prices are the list prices of some meters, less the config's discount. They are never
// changed. Nil says that prices are switched off, and its methods give unknown.
type Prices struct {
	Currency string
	Discount float64   // a fraction
	Date     time.Time // when the oldest of them was fetched
	// Rates are by the month for a disk, and by the hour for the rest. A missing or ambiguous price is left out.
	Rates map[Meter]Money
}

func (p *Prices) rate(meter Meter) (Money, bool) {
	if p == nil {
		return 0, false
	}
	rate, known := p.Rates[meter]
	return rate, known || meter.Kind == MeterFree
}

// PerHour is what the meter costs in an hour.
func (p *Prices) PerHour(meter Meter) Maybe[Money] {
	rate, known := p.rate(meter)
	if meter.Kind == MeterDisk {
		rate /= HoursPerMonth
	}
	return KnownIf(rate, known)
}

// PerMonth is what the meter costs in a month.
func (p *Prices) PerMonth(meter Meter) Maybe[Money] {
	rate, known := p.rate(meter)
	if meter.Kind != MeterDisk {
		rate *= HoursPerMonth
	}
	return KnownIf(rate, known)
}

// Hourly is what all the bill's resources cost in an hour.
func (p *Prices) Hourly(bill Bill) (total Total[Money]) {
	for meter, count := range bill {
		if rate, known := p.PerHour(meter).Get(); known {
			total.Sum += rate * Money(count)
		} else {
			total.Lacks += count
		}
	}
	return total
}

// Equal reports whether both give the same figures and label.
func (p *Prices) Equal(other *Prices) bool {
	return p == other || p != nil && other != nil && p.Currency == other.Currency && p.Discount == other.Discount &&
		p.Date.Equal(other.Date) && maps.Equal(p.Rates, other.Rates)
}

// Label says what the figures are, as in "USD list prices of 2026-03-01, less 15%".
func (p *Prices) Label() string {
	if p == nil {
		return ""
	}
	label := p.Currency + " list prices"
	if !p.Date.IsZero() {
		label += " of " + p.Date.UTC().Format(time.DateOnly)
	}
	if p.Discount > 0 {
		label += ", less " + strconv.FormatFloat(math.Round(p.Discount*1e4)/100, 'f', -1, 64) + "%"
	}
	return label
}

// CostTotal is what the pool's VMs cost in an hour.
func (p *Pool) CostTotal() Total[Money] {
	return Total[Money]{Sum: p.Cost.Sum, Lacks: max(p.Cost.Lacks, p.CountTotal().Lacks)}
}

// CostTotal is what the cluster's VMs cost in an hour.
func (c *Cluster) CostTotal() Total[Money] {
	total := Total[Money]{Lacks: totalOf(0, c.PoolsUnknown()).Lacks}
	for _, pool := range c.Pools {
		total = total.Plus(pool.CostTotal())
	}
	return total
}

// Bill counts the meters of every machine and orphan in view.
func (s *Snapshot) Bill() Bill {
	bill := Bill{}
	for _, cluster := range s.Clusters {
		for _, m := range cluster.Machines {
			bill[m.Meter]++
		}
	}
	for _, orphan := range s.Orphans {
		bill[orphan.Meter]++
	}
	return bill
}
