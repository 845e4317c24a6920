package kube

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

// sharer makes equal values one value. One goroutine uses it.
type sharer struct {
	seed       maphash.Seed
	texts      map[string]string
	labelSets  map[uint64]map[string]string
	owners     map[model.Owner]*model.Owner
	placements map[string]*model.Placement
	placement  *model.Placement // the last, which the next pod most often has too
}

func newSharer() *sharer {
	return &sharer{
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

func (s *sharer) text(text string) string {
	if known, ok := s.texts[text]; ok {
		return known
	}
	return remember(s.texts, text, text)
}

func (s *sharer) textMap(pairs map[string]string) map[string]string {
	if len(pairs) == 0 {
		return nil
	}
	shared := make(map[string]string, len(pairs))
	for key, value := range pairs {
		shared[s.text(key)] = s.text(value)
	}
	return shared
}

func (s *sharer) labels(labels map[string]string) map[string]string {
	var hash uint64
	for key, value := range labels {
		hash += maphash.Comparable(s.seed, [2]string{key, value})
	}
	if known := s.labelSets[hash]; maps.Equal(known, labels) {
		return known
	}
	return remember(s.labelSets, hash, s.textMap(labels))
}

func (s *sharer) owner(owner model.Owner) *model.Owner {
	if known := s.owners[owner]; known != nil {
		return known
	}
	return remember(s.owners, owner, new(owner))
}

func (s *sharer) place(placement *model.Placement) *model.Placement {
	if reflect.DeepEqual(s.placement, placement) {
		return s.placement
	}
	key := fmt.Sprintf("%#v", *placement)
	if s.placement = s.placements[key]; s.placement == nil {
		s.placement = remember(s.placements, key, placement)
	}
	return s.placement
}
