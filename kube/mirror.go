package kube

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fleettui/fleettui/model"
)

const (
	watchTimeout = 5 * time.Minute
	// absentRecheck is how often an API that the cluster lacks is looked for again.
	absentRecheck = time.Minute
)

type objectKey struct{ namespace, name string }

// mirror keeps a trimmed copy, of type T, of each object in a collection. One goroutine runs it.
type mirror[W, T any] struct {
	cluster *Cluster
	from    collection[W]
	api     string // set when a cluster may lack the API, and so have no objects
	trim    func(*W) (objectKey, *T)
	// changed is told of each difference. before is nil for a new object, and after for one that is gone.
	changed func(before, after *T)
	// flush ends a batch of changes. whole is false between the pages of a list.
	flush func(whole bool)

	items   map[objectKey]mirrored[T]
	pass    int    // counts lists, to find the objects that the last did not bring
	version string // where the next watch starts; empty asks for a list
}

type mirrored[T any] struct {
	value *T
	pass  int
}

// follow brings the mirror up to date, calls report, and applies changes until
// the watch ends. It returns nil when a new watch can simply take over.
func (m *mirror[W, T]) follow(ctx context.Context, report func(model.SourceState)) error {
	if m.version == "" {
		absent, err := m.relist(ctx)
		if err != nil {
			return err
		}
		if absent {
			report(model.SourceLive)
			return m.rest(ctx)
		}
	}
	err := m.watch(ctx, func() { report(model.SourceLive) })
	if fault := model.FaultOf(err); fault != nil && historyLost(fault) {
		m.version = ""
		report(model.SourceSyncing)
		return nil
	}
	return err
}

// historyLost reports whether the server cannot continue from our resource version:
// it is compacted, lies ahead of a restored server, or its API is gone.
func historyLost(fault *model.Fault) bool {
	return fault.Status == http.StatusGone || fault.Status == http.StatusNotFound || fault.Code == string(metav1.CauseTypeResourceVersionTooLarge)
}

func (m *mirror[W, T]) rest(ctx context.Context) error {
	select {
	case <-time.After(absentRecheck):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *mirror[W, T]) relist(ctx context.Context) (absent bool, err error) {
	if m.items == nil {
		m.items = map[objectKey]mirrored[T]{}
	}
	m.pass++
	m.version, err = m.from.walk(ctx, m.cluster, func(object *W) { m.put(object) }, func() { m.flush(false) })
	absent = err != nil && m.api != "" && !m.cluster.served(ctx, m.api, err)
	if err != nil && !absent {
		return false, err
	}
	for key, item := range m.items {
		if item.pass != m.pass {
			m.drop(key)
		}
	}
	m.flush(true)
	return absent, nil
}

// put reports whether anything that is kept has changed, which a heartbeat does not.
func (m *mirror[W, T]) put(object *W) bool {
	key, after := m.trim(object)
	before := m.items[key].value
	same := before != nil && reflect.DeepEqual(before, after)
	if same {
		after = before
	}
	m.items[key] = mirrored[T]{after, m.pass}
	if !same {
		m.changed(before, after)
	}
	return !same
}

func (m *mirror[W, T]) drop(key objectKey) bool {
	before := m.items[key].value
	if before != nil {
		delete(m.items, key)
		m.changed(before, nil)
	}
	return before != nil
}

func (m *mirror[W, T]) watch(ctx context.Context, opened func()) error {
	c := m.cluster
	ctx, cancel := c.within(ctx, watchTimeout+callTimeout)
	defer cancel()
	query := m.from.query()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", m.version)
	query.Set("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds())))
	body, err := c.openPromptly(ctx, request{method: http.MethodGet, path: m.from.path, query: query})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	opened()

	events := eventReader{reader: bufio.NewReader(body)}
	for {
		eventType, data, err := events.next()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), err != nil && body.err != nil:
			// Opening the next watch shows whether the server is still there.
			return nil
		case err != nil:
			m.version = ""
			return c.unreadable(err)
		case eventType == watch.Error:
			var status metav1.Status
			if err := decode(data, &status, nil); err != nil {
				return c.unreadable(err)
			}
			return c.statusFault(&status)
		}
		if err := m.apply(eventType, data); err != nil {
			m.version = ""
			return c.unreadable(err)
		}
	}
}

func (m *mirror[W, T]) apply(eventType watch.EventType, data []byte) error {
	object := new(W)
	if err := decode(data, object, m.from.keep); err != nil {
		return err
	}
	changed := false
	switch eventType {
	case watch.Added, watch.Modified:
		changed = m.put(object)
	case watch.Deleted:
		key, _ := m.trim(object)
		changed = m.drop(key)
	}
	m.version = metaOf(object).GetResourceVersion()
	if changed {
		m.flush(true)
	}
	return nil
}

// metaOf is the metadata that every watched API type embeds.
func metaOf[W any](object *W) metav1.Object { return any(object).(metav1.Object) }
