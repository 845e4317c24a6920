package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

const (
	// annotationSupersedes, on a record in the fallback namespace, is the digest of the primary's record that it was made from.
	annotationSupersedes = "fleettui.io/supersedes"
	// annotationWritten changes the digest with each write.
	annotationWritten = "fleettui.io/written"
)

func ourGoals(namespace string) watch.Collection[corev1.ConfigMap] {
	return watch.Collection[corev1.ConfigMap]{
		Path:          namespaced(coreAPI, namespace, "configmaps"),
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

// goalDigest identifies a write of a record by what a backup and restore keeps. An absent record has one too.
func goalDigest(object *corev1.ConfigMap) string {
	if object == nil {
		return "none"
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(object.Annotations[annotationWritten]+object.Data[goalKey])))
}

// latestGoal picks the record that was written last, with no clock. It is nil if there is none.
func latestGoal(primary, fallback *corev1.ConfigMap) *corev1.ConfigMap {
	if fallback != nil && fallback.Annotations[annotationSupersedes] == goalDigest(primary) {
		return fallback
	}
	return primary
}

func (c *Cluster) readGoal(ctx context.Context, pool string) (copies[*corev1.ConfigMap], *model.GoalRecord, error) {
	found, err := readBoth(c.places, func(namespace string) (*corev1.ConfigMap, error) {
		object, err := get[corev1.ConfigMap](ctx, c, named(ourGoals(namespace).Path, objectName(model.PoolLease(pool))))
		if isNotFound(err) {
			return nil, nil
		}
		return object, err
	})
	if err != nil {
		return found, nil, err
	}
	latest := latestGoal(found.primary, found.fallback)
	if latest == nil {
		return found, &model.GoalRecord{}, nil
	}
	record, err := parseGoal(latest)
	if err == nil && latest == found.fallback {
		err = c.checkFallbackImage(ctx, found, record)
	}
	return found, record, err
}

// checkFallbackImage refuses a record of the fallback namespace that brings in an image from elsewhere, unless
// this user has to keep records there too. More people may write there, and the image runs as root on new nodes.
func (c *Cluster) checkFallbackImage(ctx context.Context, found copies[*corev1.ConfigMap], record *model.GoalRecord) error {
	if record.Image == nil {
		return nil
	}
	known := []model.Image{record.Image.Config}
	if found.primary != nil {
		if earlier, err := parseGoal(found.primary); err == nil && earlier.Image != nil {
			known = append(known, earlier.Image.Value)
		}
	}
	if slices.ContainsFunc(known, func(image model.Image) bool { return image.Family().Is(record.Image.Value.Family()) }) {
		return nil
	}
	switch err := c.tryGoal(ctx, c.places.primary); {
	case isClosed(err), model.ClassOf(err) == model.FaultReadOnly:
		return nil
	case err != nil:
		return err
	}
	return &model.Fault{
		Class: model.FaultInvalid,
		Message: fmt.Sprintf("the goal record %s/%s names the image %s, which is no version of the config's, and more people may write there than in %s",
			c.places.fallback, found.fallback.Name, record.Image.Value, c.places.primary),
		Remedy: "if an operator chose that image, put it in the config; then delete that ConfigMap",
	}
}

// ReadGoal returns an empty record if the pool has none.
func (c *Cluster) ReadGoal(ctx context.Context, pool string) (*model.GoalRecord, error) {
	_, record, err := c.readGoal(ctx, pool)
	return record, err
}

// EditGoal changes the record, starting over on a conflict. No change sends no write.
func (c *Cluster) EditGoal(ctx context.Context, pool string, edit func(*model.GoalRecord)) error {
	return retryOnConflict(func() error {
		found, record, err := c.readGoal(ctx, pool)
		if err != nil {
			return err
		}
		stored := "{}"
		if latest := latestGoal(found.primary, found.fallback); latest != nil {
			stored = latest.Data[goalKey]
		}
		edit(record)
		encoded, _ := json.Marshal(record) // plain data always marshals
		if stored == string(encoded) {
			return nil
		}
		namespace, err := c.places.write(func(namespace string) error {
			object := goalObject(found.primary, pool, string(encoded))
			if namespace == c.places.fallback {
				object = goalObject(found.fallback, pool, string(encoded))
				object.Annotations[annotationSupersedes] = goalDigest(found.primary)
			}
			return c.save(ctx, ourGoals(namespace).Path, object, nil)
		})
		if old := found.fallback; err == nil && namespace == c.places.primary && old != nil {
			_ = c.remove(ctx, named(ourGoals(c.places.fallback).Path, old.Name), string(old.UID)) // it no longer counts
		}
		return err
	})
}

// goalObject is the stored object, or a new one if that is nil, with the record in it.
func goalObject(stored *corev1.ConfigMap, pool, record string) *corev1.ConfigMap {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: objectName(model.PoolLease(pool))}}
	if stored != nil {
		object = stored.DeepCopy()
	}
	object.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}
	stamp(&object.ObjectMeta, map[string]string{annotationPool: pool, annotationWritten: time.Now().UTC().Format(time.RFC3339Nano)})
	if object.Data == nil {
		object.Data = map[string]string{}
	}
	object.Data[goalKey] = record
	return object
}
