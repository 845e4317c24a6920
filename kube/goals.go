package kube

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

func (c *Cluster) ourGoals() watch.Collection[corev1.ConfigMap] {
	return watch.Collection[corev1.ConfigMap]{
		Path:          namespaced(coreAPI, c.namespace, "configmaps"),
		LabelSelector: labelManagedBy + "=" + managerName,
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
	object, err := get[corev1.ConfigMap](ctx, c, named(c.ourGoals().Path, name))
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
	return retryOnConflict(func() error {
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
		return c.save(ctx, c.ourGoals().Path, object, nil)
	})
}
