package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

func ourLeases(namespace string) watch.Collection[coordinationv1.Lease] {
	return watch.Collection[coordinationv1.Lease]{
		Path:          namespaced("/apis/coordination.k8s.io/v1", namespace, "leases"),
		LabelSelector: labelManagedBy + "=" + managerName,
	}
}

// annotationRun names the run that holds a Lease. holderIdentity stays the job's ID, which older versions match to marks.
const annotationRun = "fleettui.io/run"

// storedRun holds for one renewal only: older versions renew a Lease and leave its annotations as they are.
type storedRun struct {
	model.Runner
	Renewed metav1.MicroTime `json:"renewed"`
}

func runnerOf(object *coordinationv1.Lease) model.Runner {
	var run storedRun
	if json.Unmarshal([]byte(object.Annotations[annotationRun]), &run) != nil || !run.Renewed.Equal(object.Spec.RenewTime) {
		return model.Runner{}
	}
	return run.Runner
}

func trimLease(object *coordinationv1.Lease) model.Lease {
	return model.Lease{
		Name:     cmp.Or(object.Annotations[annotationName], strings.TrimPrefix(object.Name, managerName+"-")),
		Job:      ptr.Deref(object.Spec.HolderIdentity, ""),
		Operator: object.Annotations[annotationOperator],
		Title:    object.Annotations[annotationTitle],
		Acquired: ptr.Deref(object.Spec.AcquireTime, metav1.MicroTime{}).Time,
		Renewed:  ptr.Deref(object.Spec.RenewTime, metav1.MicroTime{}).Time,
		Duration: time.Duration(ptr.Deref(object.Spec.LeaseDurationSeconds, 0)) * time.Second,
		Runner:   runnerOf(object),
	}
}

func (c *Cluster) leasesIn(ctx context.Context, namespace string) ([]model.Lease, error) {
	return watch.List(ctx, c.api, ourLeases(namespace), trimLease)
}

// primaryCopies reads one Lease in the primary namespace, by name if the user may not list there.
func (c *Cluster) primaryCopies(ctx context.Context, name string) ([]model.Lease, error) {
	leases, err := c.leasesIn(ctx, c.places.primary)
	if model.ClassOf(err) != model.FaultForbidden {
		return copiesOf(leases, name), err
	}
	object, err := get[coordinationv1.Lease](ctx, c, named(ourLeases(c.places.primary).Path, objectName(name)))
	switch {
	case isNotFound(err):
		return nil, nil
	case model.ClassOf(err) == model.FaultForbidden:
		fault := *model.FaultOf(err)
		fault.Remedy = "have the Leases of " + c.places.primary + " opened to you for reading, or set `namespace` in every operator's config to one that is open"
		return nil, &fault
	case err != nil:
		return nil, err
	}
	return []model.Lease{trimLease(object)}, nil
}

// fallbackLeases lists the Leases of the fallback namespace, or their copies on Nodes if the user may not.
// Once that is known, both are asked at once: on a slow server, a second request in turn outlasts a Lease.
func (c *Cluster) fallbackLeases(ctx context.Context) ([]model.Lease, error) {
	if c.places.fallback == "" {
		return nil, nil
	}
	var mirrored []model.Lease
	var mirrorErr error
	var reading sync.WaitGroup
	both := c.fallbackHidden.Load()
	if both {
		reading.Go(func() { mirrored, mirrorErr = c.mirroredLeases(ctx) })
	}
	leases, err := c.leasesIn(ctx, c.places.fallback)
	reading.Wait()
	hidden := model.ClassOf(err) == model.FaultForbidden
	if hidden || err == nil {
		c.fallbackHidden.Store(hidden)
	}
	switch {
	case !hidden:
		return leases, err
	case both:
		return mirrored, mirrorErr
	}
	return c.mirroredLeases(ctx)
}

// withFallback joins a read of the primary namespace to the Leases of the fallback.
func (c *Cluster) withFallback(ctx context.Context, readPrimary func() ([]model.Lease, error)) ([]model.Lease, error) {
	var fallback []model.Lease
	var fallbackErr error
	var reading sync.WaitGroup
	reading.Go(func() { fallback, fallbackErr = c.fallbackLeases(ctx) })
	primary, err := readPrimary()
	reading.Wait()
	if err := cmp.Or(err, fallbackErr); err != nil {
		return nil, err
	}
	return latestLeases(append(primary, fallback...)), nil
}

// ListLeases lists every operator's Leases, lapsed ones too.
func (c *Cluster) ListLeases(ctx context.Context) ([]model.Lease, error) {
	return c.withFallback(ctx, func() ([]model.Lease, error) { return c.leasesIn(ctx, c.places.primary) })
}

// ReadLease reads one Lease, and needs no right to list. It is zero if no job has held it.
func (c *Cluster) ReadLease(ctx context.Context, name string) (model.Lease, error) {
	leases, err := c.withFallback(ctx, func() ([]model.Lease, error) { return c.primaryCopies(ctx, name) })
	if leases = copiesOf(leases, name); len(leases) == 0 {
		return model.Lease{}, err
	}
	return leases[0], nil
}

// latestLeases keeps, of the copies of each Lease, the held one that lasts longest. It sorts them by name.
func latestLeases(leases []model.Lease) []model.Lease {
	leases = slices.DeleteFunc(leases, func(lease model.Lease) bool { return lease.Job == "" })
	slices.SortFunc(leases, func(a, b model.Lease) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), b.Renewed.Add(b.Duration).Compare(a.Renewed.Add(a.Duration)))
	})
	return slices.CompactFunc(leases, func(a, b model.Lease) bool { return a.Name == b.Name })
}

// leaseCopy is a Lease's object in one namespace, as one holder knows it.
type leaseCopy struct {
	cluster   *Cluster
	namespace string
	// next is the object to write without a read. As in client-go's leader election, a renewal skips
	// the read, so that it keeps up on a slow server: its write conflicts if the Lease has changed.
	next   *coordinationv1.Lease
	ours   bool // when last seen
	sent   bool // a write may have been stored
	closed bool // the last write was refused
}

func (l *leaseCopy) path(name string) string {
	return named(ourLeases(l.namespace).Path, objectName(name))
}

// current returns the Lease's object, or a new one.
func (l *leaseCopy) current(ctx context.Context, name string) (*coordinationv1.Lease, error) {
	if object := l.next; object != nil {
		l.next = nil
		return object, nil
	}
	object, err := get[coordinationv1.Lease](ctx, l.cluster, l.path(name))
	if isNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: objectName(name)}}, nil
	}
	return object, err
}

// hold takes or renews the object if its holder yields, and returns it as it then stands.
// since is when another copy of the Lease was taken, if one was.
func (l *leaseCopy) hold(ctx context.Context, lease model.Lease, since time.Time, yields func(model.Lease) bool) (held model.Lease, err error) {
	err = retryOnConflict(func() error {
		before, err := l.current(ctx, lease.Name)
		if err != nil {
			return err
		}
		now, object := metav1.NewMicroTime(time.Now().Truncate(time.Microsecond)), before.DeepCopy()
		if held = trimLease(object); !yields(held) {
			l.ours = false
			return nil
		}
		switch {
		case held.SameHolder(lease):
		case since.IsZero() || l.ours && !l.closed:
			object.Spec.AcquireTime = &now
		default:
			object.Spec.AcquireTime = new(metav1.NewMicroTime(since))
		}
		run, _ := json.Marshal(storedRun{lease.Runner, now}) // plain data always marshals
		object.TypeMeta = leaseType
		stamp(&object.ObjectMeta, map[string]string{
			annotationName: lease.Name, annotationOperator: lease.Operator, annotationTitle: lease.Title, annotationRun: string(run),
		})
		object.Spec.HolderIdentity = &lease.Job
		object.Spec.RenewTime = &now
		object.Spec.LeaseDurationSeconds = new(int32(math.Ceil(lease.Duration.Seconds())))
		saved := &coordinationv1.Lease{}
		switch err = l.cluster.save(ctx, ourLeases(l.namespace).Path, object, saved); {
		case err == nil:
			held, l.next, l.ours, l.sent = trimLease(object), saved, true, true
		case isClosed(err):
			l.next = before
		case model.ClassOf(err) != model.FaultConflict:
			l.sent = true
		}
		return err
	})
	if err == nil || isClosed(err) {
		l.closed = err != nil
	}
	return held, err
}

var leaseType = metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"}

// release deletes the object if that run holds it. With leaveTrace it stays, with no holder.
func (l *leaseCopy) release(ctx context.Context, lease model.Lease, leaveTrace bool) error {
	if !l.sent {
		l.next = nil
		return nil
	}
	err := retryOnConflict(func() error {
		object, err := l.current(ctx, lease.Name)
		if err != nil || !trimLease(object).SameHolder(lease) {
			return err
		}
		if leaveTrace {
			object.TypeMeta, object.Spec.HolderIdentity, object.Spec.RenewTime = leaseType, nil, new(metav1.NowMicro())
			return l.cluster.save(ctx, ourLeases(l.namespace).Path, object, nil)
		}
		options := deleteOptions(string(object.UID))
		options.Preconditions.ResourceVersion = &object.ResourceVersion
		return l.cluster.send(ctx, http.MethodDelete, l.path(lease.Name), options, nil)
	})
	if isNotFound(err) {
		err = nil
	}
	l.ours, l.sent = false, err != nil
	return err
}
