package store

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// A home is a key under which a cluster looks for resources: the Key of a
// resource group, a scale set or a cluster, or a cluster's name.
type scopeKey string

// everyScope stands for a change that may concern any cluster.
const everyScope scopeKey = "*"

func nameScope(cluster string) scopeKey { return scopeKey("name:" + strings.ToLower(cluster)) }

func inGroup(key, group model.ID) bool {
	rest, found := strings.CutPrefix(string(key), string(group))
	return found && strings.HasPrefix(rest, "/providers/")
}

// indexEntry is a resource with how it came to be known.
type indexEntry[T any] struct {
	join.Keyed[T]
	feed    model.Feed
	seen    time.Time // the start of the last pass that brought it
	learned time.Time // when ARM gave this value, until the graph catches up
}

// index holds the resources of one type.
type index[T any] struct {
	rows map[model.ID]*indexEntry[T]
	// homes says where a resource is looked for. Those homes are touched when it changes.
	homes func(join.Keyed[T]) []scopeKey
	index map[scopeKey]map[model.ID]*indexEntry[T] // nil for a type that is looked up by ID alone
	touch func(scopeKey)
}

func newIndex[T any](touch func(scopeKey), indexed bool, homes func(join.Keyed[T]) []scopeKey) index[T] {
	s := index[T]{rows: map[model.ID]*indexEntry[T]{}, homes: homes, touch: touch}
	if indexed {
		s.index = map[scopeKey]map[model.ID]*indexEntry[T]{}
	}
	return s
}

func (s *index[T]) get(key model.ID) *T {
	if row := s.rows[key]; row != nil {
		return row.Value
	}
	return nil
}

// put stores a value. One equal to the old is dropped, so a pass that brings no news changes nothing.
func (s *index[T]) put(key model.ID, value *T, feed model.Feed) *indexEntry[T] {
	row := s.rows[key]
	switch {
	case row == nil:
		row = &indexEntry[T]{Keyed: join.Keyed[T]{Key: key}}
		s.rows[key] = row
	case reflect.DeepEqual(row.Value, value):
		return row
	default:
		s.unfile(row)
	}
	row.Value, row.feed = value, feed
	for _, h := range s.homes(row.Keyed) {
		s.touch(h)
		if s.index != nil {
			if s.index[h] == nil {
				s.index[h] = map[model.ID]*indexEntry[T]{}
			}
			s.index[h][row.Key] = row
		}
	}
	return row
}

func (s *index[T]) unfile(row *indexEntry[T]) {
	for _, h := range s.homes(row.Keyed) {
		s.touch(h)
		delete(s.index[h], row.Key)
		if len(s.index[h]) == 0 {
			delete(s.index, h)
		}
	}
}

func (s *index[T]) drop(key model.ID) {
	if row := s.rows[key]; row != nil {
		s.unfile(row)
		delete(s.rows, key)
	}
}

// offer stores a row of the graph, unless ARM has lately said otherwise.
func (s *index[T]) offer(pass model.Pass, key model.ID, value *T, agrees func(learned, graph *T) bool) {
	row := s.rows[key]
	if row == nil || !overlaid(row.learned, pass) || agrees(row.Value, value) {
		row = s.put(key, value, pass.Feed)
		row.learned = time.Time{}
	}
	row.seen = pass.Started
}

// learn stores a value from ARM, unless a later read has been stored.
func (s *index[T]) learn(key model.ID, value *T, feed model.Feed, read time.Time) {
	if row := s.rows[key]; row == nil || !row.learned.After(read) {
		s.put(key, value, feed).learned = read
	}
}

// sweep drops the rows in a pass's scope that it did not bring.
func (s *index[T]) sweep(pass model.Pass) {
	for key, row := range s.rows {
		if row.feed == pass.Feed && row.seen.Before(pass.Started) && !overlaid(row.learned, pass) && inScope(pass.Subscriptions, key) {
			s.drop(key)
		}
	}
}

func (s *index[T]) all() []*T {
	values := make([]*T, 0, len(s.rows))
	for _, key := range slices.Sorted(maps.Keys(s.rows)) {
		values = append(values, s.rows[key].Value)
	}
	return values
}

// graphLag is how far Resource Graph is taken to run behind ARM. Azure documents a minute.
const graphLag = 90 * time.Second

// overlaid reports whether a direct read may be newer than what a pass brings.
func overlaid(learned time.Time, pass model.Pass) bool {
	return !learned.IsZero() && pass.Started.Before(learned.Add(graphLag))
}

func inScope(subscriptions []string, id model.ID) bool {
	return len(subscriptions) == 0 || model.ContainsFold(subscriptions, id.Subscription())
}
