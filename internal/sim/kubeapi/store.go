package kubeapi

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// historyLimit is how many changes of a resource a watch can always catch up on.
const historyLimit = 1000

// object is anything stored. A stored object is never modified, only replaced,
// so it can be encoded without the lock.
type object interface {
	runtime.Object
	metav1.Object
}

type key = types.NamespacedName

func keyOf(obj object) key { return key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

func compareKeys(a, b key) int {
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace, b.Namespace)
	}
	return cmp.Compare(a.Name, b.Name)
}

func clone[T object](obj T) T { return obj.DeepCopyObject().(T) }

// ref names an object of any resource.
type ref struct {
	res *resource
	key key
}

// change is one write. Before is nil for a create, and after for a delete.
type change struct {
	revision      uint64
	before, after object
}

// table holds the objects of one resource.
type table struct {
	objects   map[key]object
	history   []change
	compacted uint64 // history starts after this revision
	watchers  sets.Set[*watcher]
}

func (s *Server) get(res *resource, k key) object { return s.tables[res].objects[k] }

// insert stores a new object, which the caller must not keep.
func (s *Server) insert(res *resource, obj object) {
	s.prepareNew(res, obj)
	s.put(res, obj)
}

// put stores obj in place of any object of its name.
func (s *Server) put(res *resource, obj object) {
	before := s.get(res, keyOf(obj))
	s.revision++
	obj.SetResourceVersion(formatRevision(s.revision))
	obj.GetObjectKind().SetGroupVersionKind(res.gvk())
	s.tables[res].objects[keyOf(obj)] = obj
	s.publish(res, change{s.revision, before, obj})
}

// erase removes an object at once.
func (s *Server) erase(res *resource, k key) {
	before := s.get(res, k)
	s.revision++
	delete(s.tables[res].objects, k)
	s.publish(res, change{s.revision, before, nil})
}

func (s *Server) publish(res *resource, c change) {
	t := s.tables[res]
	if len(t.history) == 2*historyLimit {
		t.compacted = t.history[historyLimit-1].revision
		t.history = slices.Delete(t.history, 0, historyLimit)
	}
	t.history = append(t.history, c)
	for w := range t.watchers {
		w.offer(c)
	}
	for _, observe := range s.observers {
		observe(Change{Before: c.before, After: c.after, Caller: s.caller})
	}
	s.indexOwners(res, c)
	s.react(res, c)
}

func (s *Server) indexOwners(res *resource, c change) {
	if c.before != nil {
		for _, owner := range c.before.GetOwnerReferences() {
			if s.dependents[owner.UID].Delete(ref{res, keyOf(c.before)}).Len() == 0 {
				delete(s.dependents, owner.UID)
			}
		}
	}
	if c.after != nil {
		for _, owner := range c.after.GetOwnerReferences() {
			if s.dependents[owner.UID] == nil {
				s.dependents[owner.UID] = sets.New[ref]()
			}
			s.dependents[owner.UID].Insert(ref{res, keyOf(c.after)})
		}
	}
}

// dependentsOf lists, in name order, what names owner in its owner references.
func (s *Server) dependentsOf(owner object) []ref {
	refs := s.dependents[owner.GetUID()].UnsortedList()
	slices.SortFunc(refs, func(a, b ref) int { return compareKeys(a.key, b.key) })
	return refs
}

// owned returns the dependents of owner that have type T, in name order.
func owned[T object](s *Server, owner object) []T {
	var found []T
	for _, r := range s.dependentsOf(owner) {
		if obj, ok := s.get(r.res, r.key).(T); ok {
			found = append(found, obj)
		}
	}
	return found
}

// list returns the objects that match, in name order.
func (s *Server) list(res *resource, match func(object) bool) []object {
	var found []object
	for _, obj := range s.tables[res].objects {
		if match(obj) {
			found = append(found, obj)
		}
	}
	slices.SortFunc(found, func(a, b object) int { return compareKeys(keyOf(a), keyOf(b)) })
	return found
}

func everything(object) bool { return true }

func formatRevision(revision uint64) string { return strconv.FormatUint(revision, 10) }

func (s *Server) newUID() types.UID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], s.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], s.random.Uint64())
	return types.UID(id.String())
}

// nameAlphabet is the one Kubernetes uses for generated names.
const nameAlphabet = "bcdfghjklmnpqrstvwxz2456789"

func (s *Server) generateName(res *resource, namespace, prefix string) string {
	for {
		name := []byte(prefix)
		for range 5 {
			name = append(name, nameAlphabet[s.random.IntN(len(nameAlphabet))])
		}
		if s.get(res, key{Namespace: namespace, Name: string(name)}) == nil {
			return string(name)
		}
	}
}
