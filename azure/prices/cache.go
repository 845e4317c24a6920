package prices

import (
	"maps"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Cache shares prices between processes. One that fails only costs requests.
type Cache interface {
	Load() (Saved, error)
	Store(Saved) error
}

// Saved is what a Cache holds: list prices, with no discount.
type Saved struct {
	Source   string           `json:"source"` // the endpoint and the currency
	Products map[string]Entry `json:"products"`
	Outage   *Outage          `json:"outage,omitempty"`
}

// Entry is the prices of one product, by variant. None says that the service has none.
type Entry struct {
	Fetched time.Time          `json:"fetched"`
	Rates   map[string]float64 `json:"rates"`
}

// fresh is false for a time ahead of the clock, which may have been wrong.
func (e Entry) fresh() bool {
	age := time.Since(e.Fetched)
	return age >= 0 && age < keepFor
}

// Outage is a failure of the service, and when it may be asked again.
type Outage struct {
	Message   string    `json:"message"`
	Throttled bool      `json:"throttled,omitempty"`
	Until     time.Time `json:"until"`
}

func (o *Outage) lasts() bool {
	return o != nil && time.Now().Before(o.Until) && time.Until(o.Until) <= longestThrottle
}

func (o *Outage) fault() *model.Fault {
	if o.Throttled {
		return &model.Fault{Class: model.FaultThrottled, Message: model.Clean(o.Message), RetryAfter: time.Until(o.Until)}
	}
	return &model.Fault{Class: model.FaultUnreachable, Message: model.Clean(o.Message), Remedy: remedy}
}

// cached is what the cache has that is of this source, and fresh.
func (b *Book) cached() Saved {
	saved := Saved{Source: b.known.Source, Products: map[string]Entry{}}
	if b.options.Cache == nil {
		return saved
	}
	stored, err := b.options.Cache.Load()
	if err != nil {
		b.options.Log.Warn("cached prices are not used", "error", err)
	}
	if err != nil || stored.Source != saved.Source {
		return saved
	}
	for key, entry := range stored.Products {
		if entry.fresh() {
			saved.Products[key] = entry
		}
	}
	saved.Outage = stored.Outage
	return saved
}

func (b *Book) load() {
	saved := b.cached()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.known.Products, b.known.Outage = saved.Products, saved.Outage
}

// save adds to what other processes have stored meanwhile. Of two that save at once, one's prices are fetched again.
func (b *Book) save(outage *Outage) {
	if b.options.Cache == nil {
		return
	}
	saved := b.cached()
	saved.Outage = outage
	b.mu.Lock()
	maps.Copy(saved.Products, b.known.Products)
	b.mu.Unlock()
	if err := b.options.Cache.Store(saved); err != nil {
		b.options.Log.Warn("prices were not cached", "error", err)
	}
}
