package watch

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/wire"
	"github.com/fleettui/fleettui/model"
)

const (
	watchTimeout = 5 * time.Minute
	// absentRecheck is how often an API that the cluster lacks is looked for again.
	absentRecheck = time.Minute

	// gatherFor is how long an unhurried watch lets events gather. Waking for each one costs more than decoding it.
	gatherFor = 250 * time.Millisecond
	// gatherBuffer takes in many events with one read, and so with one HTTP/2 window update.
	gatherBuffer = 128 << 10
	// caughtUpAfter is a wait for an event that shows that no other was in line.
	caughtUpAfter = 5 * time.Millisecond
)

// Reflector keeps a trimmed copy, of type T, of each object in a collection. One goroutine runs it.
type Reflector[W, T any] struct {
	From Collection[W]
	// OptionalAPI is the path of the collection's API, if a cluster may lack it and so have no objects.
	OptionalAPI string
	// MayBeForbidden has a collection count as empty for a user who may not list it, and be listed now and then for one who may not watch it.
	MayBeForbidden bool
	Trim           func(*W) *T
	// Changed, if set, is told of each difference. before is nil for a new object, and after for one that is gone.
	Changed func(before, after *T)
	// Flush ends a batch of changes. complete is false between the pages of a list.
	Flush func(complete bool)
	// Unhurried, if set, reports whether the copies may trail by gatherFor for now.
	Unhurried func() bool

	items   map[objectKey]item[T]
	lists   int    // how many have begun
	version string // where the next watch starts; empty asks for a list
}

type objectKey struct {
	namespace unique.Handle[string]
	name      string
}

type item[T any] struct {
	value *T
	list  int // the last list that had it
}

// Values returns the copies, in no order. Only Flush may call it.
func (r *Reflector[W, T]) Values() []*T {
	values := make([]*T, 0, len(r.items))
	for _, item := range r.items {
		values = append(values, item.value)
	}
	return values
}

// ListAndWatch brings the copies up to date, calls report, and applies changes until
// the watch ends. It returns nil when a new watch can simply take over.
func (r *Reflector[W, T]) ListAndWatch(ctx context.Context, api *apiclient.Client, report func(model.SourceState)) error {
	resuming := r.version != ""
	if !resuming {
		absent, err := r.list(ctx, api)
		if err != nil {
			return err
		}
		if absent {
			return r.listLater(ctx, report)
		}
	}
	err := r.watch(ctx, api, resuming, func() { report(model.SourceLive) })
	if r.excuses(err) {
		return r.listLater(ctx, report)
	}
	if fault := model.FaultOf(err); fault != nil && historyLost(fault) {
		r.version = ""
		report(model.SourceSyncing)
		return nil
	}
	return err
}

func (r *Reflector[W, T]) excuses(err error) bool {
	return r.MayBeForbidden && model.ClassOf(err) == model.FaultForbidden
}

// listLater stands in for a watch that cannot be had.
func (r *Reflector[W, T]) listLater(ctx context.Context, report func(model.SourceState)) error {
	r.version = ""
	report(model.SourceLive)
	select {
	case <-time.After(absentRecheck):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// historyLost reports whether the server cannot continue from our resource version:
// it is compacted, lies ahead of a restored server, or its API is gone.
func historyLost(fault *model.Fault) bool {
	return fault.Status == http.StatusGone || fault.Status == http.StatusNotFound || fault.Code == string(metav1.CauseTypeResourceVersionTooLarge)
}

func (r *Reflector[W, T]) list(ctx context.Context, api *apiclient.Client) (absent bool, err error) {
	if r.items == nil {
		r.items = map[objectKey]item[T]{}
	}
	if r.Changed == nil {
		r.Changed = func(_, _ *T) {}
	}
	r.lists++
	r.version, err = r.From.walk(ctx, api, func(object *W) { r.put(object) }, func() { r.Flush(false) })
	absent = r.excuses(err) || err != nil && r.OptionalAPI != "" && !api.Serves(ctx, r.OptionalAPI, err)
	if err != nil && !absent {
		return false, err
	}
	for key, item := range r.items {
		if item.list != r.lists {
			r.drop(key)
		}
	}
	r.Flush(true)
	return absent, nil
}

// put reports whether anything that is kept has changed, which a heartbeat does not.
func (r *Reflector[W, T]) put(object *W) bool {
	key, after := keyOf(object), r.Trim(object)
	before := r.items[key].value
	same := before != nil && reflect.DeepEqual(before, after)
	if same {
		after = before
	}
	r.items[key] = item[T]{after, r.lists}
	if !same {
		r.Changed(before, after)
	}
	return !same
}

func (r *Reflector[W, T]) drop(key objectKey) bool {
	before := r.items[key].value
	if before != nil {
		delete(r.items, key)
		r.Changed(before, nil)
	}
	return before != nil
}

func (r *Reflector[W, T]) watch(ctx context.Context, api *apiclient.Client, resuming bool, opened func()) error {
	request := r.From.request()
	request.Query.Set("watch", "true")
	request.Query.Set("allowWatchBookmarks", "true")
	request.Query.Set("resourceVersion", r.version)
	request.Query.Set("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds())))
	// A source that is being resumed still shows as live, so it must not wait out a refusal unseen.
	request.Lasts, request.NoRetry = watchTimeout, resuming
	body, err := api.Open(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	opened()
	if r.Unhurried != nil {
		return r.follow(ctx, api, wire.NewEventReader(bufio.NewReaderSize(body, gatherBuffer)))
	}
	return r.follow(ctx, api, wire.NewEventReader(body))
}

// follow applies a watch's events until it ends.
func (r *Reflector[W, T]) follow(ctx context.Context, api *apiclient.Client, events *wire.EventReader) error {
	for {
		asked := time.Now()
		eventType, err := events.Next()
		caughtUp := time.Since(asked) >= caughtUpAfter
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), model.ClassOf(err) == model.FaultUnreachable:
			// Opening the next watch shows whether the server is still there.
			return nil
		case err == nil && eventType == apiwatch.Error:
			var status metav1.Status
			if err = events.Decode(&status, nil); err == nil {
				return api.StatusFault(&status)
			}
		case err == nil:
			err = r.apply(eventType, events)
		}
		if err != nil {
			r.version = ""
			return api.DecodeFault(ctx, err)
		}
		if caughtUp && r.Unhurried != nil && r.Unhurried() {
			select {
			case <-time.After(gatherFor):
			case <-ctx.Done():
			}
		}
	}
}

func (r *Reflector[W, T]) apply(eventType apiwatch.EventType, events *wire.EventReader) error {
	object := new(W)
	if err := events.Decode(object, r.From.Keep); err != nil {
		return err
	}
	changed := false
	switch eventType {
	case apiwatch.Added, apiwatch.Modified:
		changed = r.put(object)
	case apiwatch.Deleted:
		changed = r.drop(keyOf(object))
	}
	r.version = metaOf(object).GetResourceVersion()
	if changed {
		r.Flush(true)
	}
	return nil
}

func keyOf[W any](object *W) objectKey {
	meta := metaOf(object)
	return objectKey{unique.Make(meta.GetNamespace()), meta.GetName()}
}

// metaOf is the metadata that every watched API type embeds.
func metaOf[W any](object *W) metav1.Object { return any(object).(metav1.Object) }
