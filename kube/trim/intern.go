package trim

import (
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"

	"github.com/fleettui/fleettui/model"
)

// memoLimit bounds each memo. Lists come sorted by name, so replicas arrive
// together, and forgetting everything now and then costs little sharing.
const memoLimit = 1 << 14

// Interner trims objects so that their equal parts share memory. One goroutine uses it.
type Interner struct {
	seed       maphash.Seed
	texts      map[string]string
	labelSets  map[uint64]map[string]string
	owners     map[model.Owner]*model.Owner
	placements map[string]*model.Placement
	placement  *model.Placement // the last, which the next pod most often has too
}

// NewInterner returns an Interner that has seen nothing.
func NewInterner() *Interner {
	return &Interner{
		seed:       maphash.MakeSeed(),
		texts:      map[string]string{},
		labelSets:  map[uint64]map[string]string{},
		owners:     map[model.Owner]*model.Owner{},
		placements: map[string]*model.Placement{},
	}
}

func remember[K comparable, V any](memo map[K]V, key K, value V) V {
	if len(memo) >= memoLimit {
		clear(memo)
	}
	memo[key] = value
	return value
}

func (in *Interner) text(text string) string {
	if known, ok := in.texts[text]; ok {
		return known
	}
	return remember(in.texts, text, text)
}

func (in *Interner) textMap(pairs map[string]string) map[string]string {
	if len(pairs) == 0 {
		return nil
	}
	shared := make(map[string]string, len(pairs))
	for key, value := range pairs {
		shared[in.text(key)] = in.text(value)
	}
	return shared
}

func (in *Interner) labels(labels map[string]string) map[string]string {
	var hash uint64
	for key, value := range labels {
		hash += maphash.Comparable(in.seed, [2]string{key, value})
	}
	if known := in.labelSets[hash]; maps.Equal(known, labels) {
		return known
	}
	return remember(in.labelSets, hash, in.textMap(labels))
}

func (in *Interner) owner(owner model.Owner) *model.Owner {
	if known := in.owners[owner]; known != nil {
		return known
	}
	return remember(in.owners, owner, new(owner))
}

func (in *Interner) place(placement *model.Placement) *model.Placement {
	if reflect.DeepEqual(in.placement, placement) {
		return in.placement
	}
	key := fmt.Sprintf("%#v", *placement)
	if in.placement = in.placements[key]; in.placement == nil {
		in.placement = remember(in.placements, key, placement)
	}
	return in.placement
}
