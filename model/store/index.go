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

// scopeKey is a key under which a cluster looks for resources: the Key of a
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
	// scopes says where a resource is looked for. Each is touched when it changes.
	scopes func(join.Keyed[T]) []scopeKey
	index  map[scopeKey]map[model.ID]*indexEntry[T] // nil for a type that is looked up by ID alone
	touch  func(scopeKey)
}

func newIndex[T any](touch func(scopeKey), indexed bool, scopes func(join.Keyed[T]) []scopeKey) index[T] {
	s := index[T]{rows: map[model.ID]*indexEntry[T]{}, scopes: scopes, touch: touch}
	if indexed {
		s.index = map[scopeKey]map[model.ID]*indexEntry[T]{}
	}
	return s
}

func (x *index[T]) get(key model.ID) *T {
	if row := x.rows[key]; row != nil {
		return row.Value
	}
	return nil
}

// put stores a value. One equal to the old is dropped, so a pass that finds no change causes no join.
func (x *index[T]) put(key model.ID, value *T, feed model.Feed) *indexEntry[T] {
	row := x.rows[key]
	switch {
	case row == nil:
		row = &indexEntry[T]{Keyed: join.Keyed[T]{Key: key}}
		x.rows[key] = row
	case reflect.DeepEqual(row.Value, value):
		return row
	default:
		x.unindex(row)
	}
	row.Value, row.feed = value, feed
	for _, scope := range x.scopes(row.Keyed) {
		x.touch(scope)
		if x.index != nil {
			if x.index[scope] == nil {
				x.index[scope] = map[model.ID]*indexEntry[T]{}
			}
			x.index[scope][row.Key] = row
		}
	}
	return row
}

func (x *index[T]) unindex(row *indexEntry[T]) {
	for _, scope := range x.scopes(row.Keyed) {
		x.touch(scope)
		delete(x.index[scope], row.Key)
		if len(x.index[scope]) == 0 {
			delete(x.index, scope)
		}
	}
}

func (x *index[T]) drop(key model.ID) {
	if row := x.rows[key]; row != nil {
		x.unindex(row)
		delete(x.rows, key)
	}
}

// offer stores a row of the graph, unless ARM has lately said otherwise.
func (x *index[T]) offer(pass model.Pass, key model.ID, value *T, agrees func(learned, graph *T) bool) {
	row := x.rows[key]
	if row == nil || !overlaid(row.learned, pass) || agrees(row.Value, value) {
		row = x.put(key, value, pass.Feed)
		row.learned = time.Time{}
	}
	row.seen = pass.Started
}

// learn stores a value from ARM, unless a later read has been stored.
func (x *index[T]) learn(key model.ID, value *T, feed model.Feed, read time.Time) {
	if row := x.rows[key]; row == nil || !row.learned.After(read) {
		x.put(key, value, feed).learned = read
	}
}

// sweep drops the rows in a pass's scope that it did not bring.
func (x *index[T]) sweep(pass model.Pass) {
	for key, row := range x.rows {
		if row.feed == pass.Feed && row.seen.Before(pass.Started) && !overlaid(row.learned, pass) && inScope(pass.Subscriptions, key) && pass.Scope.HoldsGroupOf(key) {
			x.drop(key)
		}
	}
}

func (x *index[T]) all() []*T { return model.Map(slices.Sorted(maps.Keys(x.rows)), x.get) }

// graphLag is how far Resource Graph is taken to run behind ARM. Azure documents a minute.
const graphLag = 90 * time.Second

// overlaid reports whether a direct read may be newer than what a pass brings.
func overlaid(learned time.Time, pass model.Pass) bool {
	return !learned.IsZero() && pass.Started.Before(learned.Add(graphLag))
}

func inScope(subscriptions []string, id model.ID) bool {
	return len(subscriptions) == 0 || model.ContainsFold(subscriptions, id.Subscription())
}
