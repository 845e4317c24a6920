package kubeapi

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// watcher is one open watch. Its fields are guarded by the server's lock, and
// its queue has no bound.
type watcher struct {
	match   func(object) bool
	admin   bool
	pending []watch.Event
	ended   bool
	wake    chan struct{}
}

// offer queues a change as the watcher sees it: an object that enters or
// leaves its selectors is added or deleted.
func (w *watcher) offer(c change) {
	was, is := c.before != nil && w.match(c.before), c.after != nil && w.match(c.after)
	switch {
	case was && is:
		w.send(watch.Modified, c.after)
	case is:
		w.send(watch.Added, c.after)
	case was:
		last := clone(c.before)
		last.SetResourceVersion(formatRevision(c.revision))
		w.send(watch.Deleted, last)
	}
}

func (w *watcher) send(kind watch.EventType, obj runtime.Object) {
	if !w.ended {
		w.pending = append(w.pending, watch.Event{Type: kind, Object: obj})
		w.signal()
	}
}

func (w *watcher) end() {
	w.ended = true
	w.signal()
}

func (w *watcher) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (s *Server) serveWatch(w http.ResponseWriter, c *call) error {
	options, match, err := c.query()
	if err != nil {
		return err
	}
	var since uint64
	if options.ResourceVersion != "" {
		if since, err = strconv.ParseUint(options.ResourceVersion, 10, 64); err != nil {
			return apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", options.ResourceVersion))
		}
	}
	sub := &watcher{match: match, admin: c.admin, wake: make(chan struct{}, 1)}
	s.transact(func() { s.subscribe(c.res, sub, since, options.SendInitialEvents) })
	defer s.transact(func() { s.tables[c.res].watchers.Delete(sub) })

	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		timer := time.AfterFunc(time.Duration(*seconds)*time.Second, func() {
			s.transact(func() {
				if options.AllowWatchBookmarks {
					sub.send(watch.Bookmark, s.bookmark(c.res))
				}
				sub.end()
			})
		})
		defer timer.Stop()
	}
	s.stream(w, c, sub)
	return nil
}

// subscribe queues what the watcher has missed, and signs it up for the rest.
func (s *Server) subscribe(res *resource, sub *watcher, since uint64, sendInitial *bool) {
	t := s.tables[res]
	streamList := sendInitial != nil && *sendInitial
	switch {
	case streamList || (since == 0 && sendInitial == nil):
		for _, obj := range s.list(res, sub.match) {
			sub.send(watch.Added, obj)
		}
		if streamList {
			mark := s.bookmark(res)
			mark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
			sub.send(watch.Bookmark, mark)
		}
	case since == 0:
	case since < t.compacted:
		sub.send(watch.Error, statusOf(apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", since, t.compacted))))
		sub.end()
	default:
		for _, c := range t.history {
			if c.revision > since {
				sub.offer(c)
			}
		}
	}
	t.watchers.Insert(sub)
}

func (s *Server) bookmark(res *resource) object {
	mark := res.newObject()
	mark.SetResourceVersion(formatRevision(s.revision))
	return mark
}

// stream writes the watcher's events until either side ends the watch.
func (s *Server) stream(w http.ResponseWriter, c *call, sub *watcher) {
	mediaType := c.replyType()
	w.Header().Set("Content-Type", mediaType+";stream=watch")
	for {
		var events []watch.Event
		var ended bool
		s.transact(func() { events, sub.pending, ended = sub.pending, nil, sub.ended })
		for _, event := range events {
			if writeEvent(w, mediaType, event) != nil {
				return
			}
		}
		if http.NewResponseController(w).Flush() != nil || ended {
			return
		}
		select {
		case <-sub.wake:
		case <-c.http.Context().Done():
			return
		case <-s.done:
			return
		}
		if !c.admin && !s.reachable(c) {
			return
		}
	}
}
