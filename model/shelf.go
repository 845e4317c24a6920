package model

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A home is a key under which a cluster looks for resources: the Key of a
// resource group, a scale set or a cluster, or a cluster's name.
type home string

// everyHome stands for a change that may concern any cluster.
const everyHome home = "*"

func nameHome(cluster string) home { return home("name:" + strings.ToLower(cluster)) }

func inGroup(key, group ID) bool {
	rest, found := strings.CutPrefix(string(key), string(group))
	return found && strings.HasPrefix(rest, "/providers/")
}

// shelved is a resource with how it came to be known.
type shelved[T any] struct {
	keyed[T]
	feed    Feed
	seen    time.Time // the start of the last pass that brought it
	learned time.Time // when ARM gave this value, until the graph catches up
}

// shelf holds the resources of one type.
type shelf[T any] struct {
	rows map[ID]*shelved[T]
	// homes says where a resource is looked for. Those homes are touched when it changes.
	homes func(keyed[T]) []home
	index map[home]map[ID]*shelved[T] // nil for a type that is looked up by ID alone
	touch func(home)
}

func newShelf[T any](touch func(home), indexed bool, homes func(keyed[T]) []home) shelf[T] {
	s := shelf[T]{rows: map[ID]*shelved[T]{}, homes: homes, touch: touch}
	if indexed {
		s.index = map[home]map[ID]*shelved[T]{}
	}
	return s
}

func (s *shelf[T]) get(key ID) *T {
	if row := s.rows[key]; row != nil {
		return row.value
	}
	return nil
}

// put stores a value. One equal to the old is dropped, so a pass that brings no news changes nothing.
func (s *shelf[T]) put(key ID, value *T, feed Feed) *shelved[T] {
	row := s.rows[key]
	switch {
	case row == nil:
		row = &shelved[T]{keyed: keyed[T]{key: key}}
		s.rows[key] = row
	case reflect.DeepEqual(row.value, value):
		return row
	default:
		s.unfile(row)
	}
	row.value, row.feed = value, feed
	for _, h := range s.homes(row.keyed) {
		s.touch(h)
		if s.index != nil {
			if s.index[h] == nil {
				s.index[h] = map[ID]*shelved[T]{}
			}
			s.index[h][row.key] = row
		}
	}
	return row
}

func (s *shelf[T]) unfile(row *shelved[T]) {
	for _, h := range s.homes(row.keyed) {
		s.touch(h)
		delete(s.index[h], row.key)
		if len(s.index[h]) == 0 {
			delete(s.index, h)
		}
	}
}

func (s *shelf[T]) drop(key ID) {
	if row := s.rows[key]; row != nil {
		s.unfile(row)
		delete(s.rows, key)
	}
}

// offer stores a row of the graph, unless ARM has lately said otherwise.
func (s *shelf[T]) offer(pass Pass, key ID, value *T, agrees func(learned, graph *T) bool) {
	row := s.rows[key]
	if row == nil || !overlaid(row.learned, pass) || agrees(row.value, value) {
		row = s.put(key, value, pass.Feed)
		row.learned = time.Time{}
	}
	row.seen = pass.Started
}

// learn stores a value from ARM, unless a later read has been stored.
func (s *shelf[T]) learn(key ID, value *T, feed Feed, read time.Time) {
	if row := s.rows[key]; row == nil || !row.learned.After(read) {
		s.put(key, value, feed).learned = read
	}
}

// sweep drops the rows in a pass's scope that it did not bring.
func (s *shelf[T]) sweep(pass Pass) {
	for key, row := range s.rows {
		if row.feed == pass.Feed && row.seen.Before(pass.Started) && !overlaid(row.learned, pass) && inScope(pass.Subscriptions, key) {
			s.drop(key)
		}
	}
}

func (s *shelf[T]) all() []*T {
	values := make([]*T, 0, len(s.rows))
	for _, key := range slices.Sorted(maps.Keys(s.rows)) {
		values = append(values, s.rows[key].value)
	}
	return values
}

// graphLag is how far Resource Graph is taken to run behind ARM. Azure documents a minute.
const graphLag = 90 * time.Second

// overlaid reports whether a direct read may be newer than what a pass brings.
func overlaid(learned time.Time, pass Pass) bool {
	return !learned.IsZero() && pass.Started.Before(learned.Add(graphLag))
}

func inScope(subscriptions []string, id ID) bool {
	return len(subscriptions) == 0 || containsFold(subscriptions, id.Subscription())
}
