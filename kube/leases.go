package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

func (c *Cluster) ourLeases() watch.Collection[coordinationv1.Lease] {
	return watch.Collection[coordinationv1.Lease]{
		Path:          namespaced("/apis/coordination.k8s.io/v1", c.namespace, "leases"),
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

// ListLeases lists every operator's Leases, lapsed ones too.
func (c *Cluster) ListLeases(ctx context.Context) ([]model.Lease, error) {
	return watch.List(ctx, c.api, c.ourLeases(), trimLease)
}

// HoldLease takes or renews the Lease if it is absent, or Yields.
// It returns the Lease as it then stands, and sets its times itself: Acquired when
// it takes the Lease, and not on a renewal.
func (c *Cluster) HoldLease(ctx context.Context, lease model.Lease) (model.Lease, error) {
	var held model.Lease
	err := retryOnConflict(func() error {
		object, err := c.leaseToHold(ctx, lease)
		if err != nil {
			return err
		}
		now := metav1.NewMicroTime(time.Now().Truncate(time.Microsecond))
		if held = trimLease(object); !held.Yields(lease, now.Time) {
			return nil
		}
		if !held.SameHolder(lease) {
			object.Spec.AcquireTime = &now
		}
		run, err := json.Marshal(storedRun{lease.Runner, now})
		if err != nil {
			return err
		}
		object.TypeMeta = metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"}
		stamp(&object.ObjectMeta, map[string]string{
			annotationName: lease.Name, annotationOperator: lease.Operator, annotationTitle: lease.Title, annotationRun: string(run),
		})
		object.Spec.HolderIdentity = &lease.Job
		object.Spec.RenewTime = &now
		object.Spec.LeaseDurationSeconds = new(int32(math.Ceil(lease.Duration.Seconds())))
		held = trimLease(object)
		saved := &coordinationv1.Lease{}
		if err = c.save(ctx, c.ourLeases().Path, object, saved); err == nil {
			c.heldLeases.Store(lease.Name, saved)
		}
		return err
	})
	if err != nil {
		return model.Lease{}, err
	}
	return held, nil
}

// leaseToHold returns the Lease's object, or a new one. As in client-go's leader election, a renewal
// skips the read, so that it keeps up on a slow server: its write conflicts if the Lease has changed.
func (c *Cluster) leaseToHold(ctx context.Context, lease model.Lease) (*coordinationv1.Lease, error) {
	last, _ := c.heldLeases.LoadAndDelete(lease.Name)
	if object, ok := last.(*coordinationv1.Lease); ok && trimLease(object).SameHolder(lease) {
		return object, nil
	}
	name := objectName(lease.Name)
	object, err := get[coordinationv1.Lease](ctx, c, named(c.ourLeases().Path, name))
	if isNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
	}
	return object, err
}

// ReleaseLease deletes the Lease if that run holds it.
func (c *Cluster) ReleaseLease(ctx context.Context, lease model.Lease) error {
	c.heldLeases.Delete(lease.Name)
	path := named(c.ourLeases().Path, objectName(lease.Name))
	err := retryOnConflict(func() error {
		object, err := get[coordinationv1.Lease](ctx, c, path)
		if err != nil || !trimLease(object).SameHolder(lease) {
			return err
		}
		options := deleteOptions(string(object.UID))
		options.Preconditions.ResourceVersion = &object.ResourceVersion
		return c.send(ctx, http.MethodDelete, path, options, nil)
	})
	if isNotFound(err) {
		return nil
	}
	return err
}
