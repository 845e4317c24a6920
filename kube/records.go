package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/model"
)

// The stored form of Leases and goal records.
const (
	labelManagedBy     = "app.kubernetes.io/managed-by"
	managerName        = "fleettui"
	annotationFormat   = "fleettui.io/format"
	annotationName     = "fleettui.io/name"
	annotationOperator = "fleettui.io/operator"
	annotationTitle    = "fleettui.io/title"
	annotationPool     = "fleettui.io/pool"
	recordFormat       = "1"
	goalKey            = "goal.json"
)

var notInName = regexp.MustCompile(`[^a-z0-9-]`)

// objectName is a valid object name for any text. Text that has to be altered
// gets a hash after a dot, which unaltered names never hold.
func objectName(name string) string {
	const maxLength = 200
	full := managerName + "-" + name
	valid := notInName.ReplaceAllString(strings.ToLower(full), "-")
	valid = strings.TrimRight(valid[:min(len(valid), maxLength)], "-")
	if valid == full {
		return full
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", valid, sum[:8])
}

// stamp marks an object as ours, keeping what others have put on it.
func stamp(meta *metav1.ObjectMeta, annotations map[string]string) {
	metav1.SetMetaDataLabel(meta, labelManagedBy, managerName)
	metav1.SetMetaDataAnnotation(meta, annotationFormat, recordFormat)
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(meta, key, value)
	}
}

// save creates the object, or replaces it at the resource version at which it was read.
func (c *Cluster) save(ctx context.Context, collectionPath string, object metav1.Object) error {
	if object.GetResourceVersion() == "" {
		err := c.call(ctx, request{method: http.MethodPost, path: collectionPath, body: object}, nil)
		if isNotFound(err) {
			return &model.Fault{Class: model.FaultInvalid, Message: model.FaultOf(err).Message, Remedy: "create the namespace, or name another in the config"}
		}
		return err
	}
	err := c.call(ctx, request{method: http.MethodPut, path: named(collectionPath, object.GetName()), body: object}, nil)
	if isNotFound(err) {
		return &model.Fault{Class: model.FaultConflict, Message: object.GetName() + " was deleted while it was being changed"}
	}
	return err
}

func (c *Cluster) ourLeases() collection[coordinationv1.Lease] {
	return collection[coordinationv1.Lease]{
		path:   namespaced("/apis/coordination.k8s.io/v1", c.namespace, "leases"),
		labels: labelManagedBy + "=" + managerName,
	}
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
	}
}

// ListLeases lists every operator's Leases, lapsed ones too.
func (c *Cluster) ListLeases(ctx context.Context) ([]model.Lease, error) {
	return list(ctx, c, c.ourLeases(), trimLease)
}

// HoldLease takes or renews the Lease if it is absent, has lapsed, or is this job's.
// It returns the Lease as it then stands, and sets its times itself.
func (c *Cluster) HoldLease(ctx context.Context, lease model.Lease) (model.Lease, error) {
	path, name := c.ourLeases().path, objectName(lease.Name)
	var held model.Lease
	err := untilSettled(func() error {
		object, err := get[coordinationv1.Lease](ctx, c, named(path, name))
		if isNotFound(err) {
			object = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}}
		} else if err != nil {
			return err
		}
		now := metav1.NowMicro()
		if held = trimLease(object); held.Job != lease.Job {
			if held.Live(now.Time) {
				return nil
			}
			object.Spec.AcquireTime = &now
		}
		object.TypeMeta = metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"}
		stamp(&object.ObjectMeta, map[string]string{annotationName: lease.Name, annotationOperator: lease.Operator, annotationTitle: lease.Title})
		object.Spec.HolderIdentity = &lease.Job
		object.Spec.RenewTime = &now
		object.Spec.LeaseDurationSeconds = new(int32(math.Ceil(lease.Duration.Seconds())))
		held = trimLease(object)
		return c.save(ctx, path, object)
	})
	if err != nil {
		return model.Lease{}, err
	}
	return held, nil
}

// ReleaseLease deletes the Lease if the job holds it.
func (c *Cluster) ReleaseLease(ctx context.Context, name, job string) error {
	path := named(c.ourLeases().path, objectName(name))
	err := untilSettled(func() error {
		object, err := get[coordinationv1.Lease](ctx, c, path)
		if err != nil || trimLease(object).Job != job {
			return err
		}
		options := deleteOptions(string(object.UID))
		options.Preconditions.ResourceVersion = &object.ResourceVersion
		return c.call(ctx, request{method: http.MethodDelete, path: path, body: options}, nil)
	})
	if isNotFound(err) {
		return nil
	}
	return err
}

func (c *Cluster) ourGoals() collection[corev1.ConfigMap] {
	return collection[corev1.ConfigMap]{
		path:   namespaced(coreAPI, c.namespace, "configmaps"),
		labels: labelManagedBy + "=" + managerName,
	}
}

func parseGoal(object *corev1.ConfigMap) (*model.GoalRecord, error) {
	fault := &model.Fault{Class: model.FaultInvalid}
	record := &model.GoalRecord{}
	if format := object.Annotations[annotationFormat]; format != recordFormat {
		fault.Message = fmt.Sprintf("the goal record %s/%s has format %q, and this fleettui reads format %s", object.Namespace, object.Name, format, recordFormat)
		fault.Remedy = "upgrade fleettui"
		return nil, fault
	}
	if err := json.Unmarshal([]byte(object.Data[goalKey]), record); err != nil {
		fault.Message = fmt.Sprintf("the goal record %s/%s is damaged: %v", object.Namespace, object.Name, err)
		fault.Remedy = "mend that ConfigMap, or delete it to return to the config's goal"
		return nil, fault
	}
	return record, nil
}

func (c *Cluster) readGoal(ctx context.Context, pool string) (*corev1.ConfigMap, *model.GoalRecord, error) {
	name := objectName(model.PoolLease(pool))
	object, err := get[corev1.ConfigMap](ctx, c, named(c.ourGoals().path, name))
	if isNotFound(err) {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{goalKey: "{}"}}, &model.GoalRecord{}, nil
	}
	if err != nil {
		return nil, nil, err
	}
	record, err := parseGoal(object)
	return object, record, err
}

// ReadGoal returns an empty record if the pool has none.
func (c *Cluster) ReadGoal(ctx context.Context, pool string) (*model.GoalRecord, error) {
	_, record, err := c.readGoal(ctx, pool)
	return record, err
}

// EditGoal changes the record, starting over on a conflict. No change sends no write.
func (c *Cluster) EditGoal(ctx context.Context, pool string, edit func(*model.GoalRecord)) error {
	return untilSettled(func() error {
		object, record, err := c.readGoal(ctx, pool)
		if err != nil {
			return err
		}
		edit(record)
		encoded, _ := json.Marshal(record) // plain data always marshals
		if object.Data[goalKey] == string(encoded) {
			return nil
		}
		object.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}
		stamp(&object.ObjectMeta, map[string]string{annotationPool: pool})
		object.Data[goalKey] = string(encoded)
		return c.save(ctx, c.ourGoals().path, object)
	})
}
