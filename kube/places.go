package kube

import (
	"cmp"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/model"
)

const (
	// DefaultNamespace holds the records that operators share, unless Options names another.
	// A goal record picks the image of new nodes, so it belongs where few may write.
	DefaultNamespace = metav1.NamespaceSystem
	// FallbackNamespace takes the records of a user to whom DefaultNamespace is closed. Every cluster has it.
	FallbackNamespace = metav1.NamespaceDefault
)

// places says where the records that operators share live. Every kind of record
// is written in the first namespace that accepts it, and read from both.
type places struct {
	primary  string
	fallback string // "" if the config names a namespace, which all operators then share
}

func placesFor(configured string) places {
	if primary := cmp.Or(configured, DefaultNamespace); primary != DefaultNamespace {
		return places{primary: primary}
	}
	return places{DefaultNamespace, FallbackNamespace}
}

// all lists the namespaces, the primary first.
func (p places) all() []string {
	if p.fallback == "" {
		return []string{p.primary}
	}
	return []string{p.primary, p.fallback}
}

// isClosed reports whether RBAC, a quota or an admission rule refused a write.
func isClosed(err error) bool {
	class := model.ClassOf(err)
	return class == model.FaultForbidden || class == model.FaultDenied
}

// write calls save for the primary namespace, and for the fallback if that is closed. It returns the last that it tried.
func (p places) write(save func(namespace string) error) (string, error) {
	refusal := save(p.primary)
	if !isClosed(refusal) || p.fallback == "" {
		return p.primary, refusal
	}
	err := save(p.fallback)
	if isClosed(err) {
		both := *model.FaultOf(refusal)
		both.Message += "; nor can the namespace " + p.fallback + " serve: " + model.FaultOf(err).Message
		both.Remedy = "have one of them opened to you, or set `namespace` in every operator's config to one that is open"
		err = &both
	}
	return p.fallback, err
}

// copies is what each namespace holds of a record.
type copies[T any] struct {
	primary, fallback T
	// hidden says that the user may not read the fallback namespace, as under roles that cover only the primary.
	hidden bool
}

// readBoth reads the namespaces at once. The primary has to answer, since older versions write nowhere else.
func readBoth[T any](p places, read func(namespace string) (T, error)) (found copies[T], err error) {
	var fallbackErr error
	var reading sync.WaitGroup
	if p.fallback != "" {
		reading.Go(func() { found.fallback, fallbackErr = read(p.fallback) })
	}
	found.primary, err = read(p.primary)
	reading.Wait()
	if found.hidden = model.ClassOf(fallbackErr) == model.FaultForbidden; found.hidden {
		return found, err
	}
	return found, cmp.Or(err, fallbackErr)
}

// watchedCopies joins what the watches of the two namespaces have seen.
type watchedCopies[T any] struct {
	mu      sync.Mutex
	seen    copies[[]*T]
	publish func(primary, fallback []*T)
}

func (w *watchedCopies[T]) set(fallback bool, values []*T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if fallback {
		w.seen.fallback = values
	} else {
		w.seen.primary = values
	}
	w.publish(w.seen.primary, w.seen.fallback)
}
