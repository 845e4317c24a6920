package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// The stored form of a job's record and its journal's segments, which are ConfigMaps.
const (
	// JournalManager is their field manager and their managed-by label. It is not that of the goal
	// records, since every operator watches those, and would be sent each write of each journal.
	JournalManager = "fleettui-journal"

	labelJob       = "fleettui.io/job"
	labelJobRecord = "fleettui.io/record"
	recordOfJob    = "job"
	recordSegment  = "segment"

	jobKey        = "job.json"
	tailKey       = "journal.jsonl"
	progressKey   = "progress.json"
	controlPrefix = "control."
	segmentKey    = "journal.jsonl.gz"
)

func configMapsIn(namespace string) string { return namespaced(coreAPI, namespace, "configmaps") }

func jobObjectName(id string) string { return objectName(model.JobLease(id)) }

func segmentName(id string, segment model.JournalSegment) string {
	return objectName(fmt.Sprintf("journal-%s-%.16s", id, segment.Digest))
}

func journalObject(name, id, record string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{labelManagedBy: JournalManager, labelJob: id, labelJobRecord: record},
			Annotations: map[string]string{annotationFormat: recordFormat},
		},
	}
}

func (c *Cluster) decodeJob(object *corev1.ConfigMap) *model.SharedJob {
	id := strings.TrimPrefix(object.Name, managerName+"-"+model.JobLease(""))
	place := model.RecordPlace{
		Namespace: object.Namespace, Name: object.Name, Version: object.ResourceVersion, Fallback: object.Namespace == c.places.fallback,
		Content: model.Digest([]byte(object.Data[jobKey])), Supersedes: object.Annotations[annotationSupersedes],
	}
	job := &model.SharedJob{}
	switch format, err := object.Annotations[annotationFormat], json.Unmarshal([]byte(object.Data[jobKey]), job); {
	case format != recordFormat && format != "":
		return &model.SharedJob{ID: id, Place: place, Newer: true, Unreadable: fmt.Sprintf("has format %.20q, and this fleettui reads format %s", format, recordFormat)}
	case err != nil:
		return &model.SharedJob{ID: id, Place: place, Unreadable: fmt.Sprintf("is corrupt: its %s: %v", jobKey, err)}
	case job.ID != id:
		return &model.SharedJob{ID: id, Place: place, Unreadable: "is corrupt: it holds another job"}
	}
	job.Place, job.Tail, job.Progress, job.Controls = place, object.Data[tailKey], object.Data[progressKey], map[string]string{}
	for key, value := range object.Data {
		if control, ok := strings.CutPrefix(key, controlPrefix); ok {
			job.Controls[control] = value
		}
	}
	return job
}

func encodeJob(job *model.SharedJob) *corev1.ConfigMap {
	encoded, _ := json.Marshal(job) // plain data always marshals
	object := journalObject(jobObjectName(job.ID), job.ID, recordOfJob)
	object.Data = map[string]string{jobKey: string(encoded), tailKey: job.Tail, progressKey: job.Progress}
	maps.DeleteFunc(object.Data, func(_, value string) bool { return value == "" })
	for id, control := range job.Controls {
		object.Data[controlPrefix+id] = control
	}
	return object
}

// latestJob picks between the namespaces as latestGoal does.
func latestJob(primary, fallback *model.SharedJob) *model.SharedJob {
	if primary == nil || fallback != nil && fallback.Place.Supersedes == primary.Place.Content {
		return fallback
	}
	return primary
}

func (c *Cluster) readJobIn(ctx context.Context, namespace, id string) (*model.SharedJob, error) {
	object, err := get[corev1.ConfigMap](ctx, c, named(configMapsIn(namespace), jobObjectName(id)))
	switch {
	case isNotFound(err), err == nil && len(object.Data)+len(object.Labels) == 0: // DeleteJob may have emptied it
		return nil, nil
	case err != nil:
		return nil, err
	}
	return c.decodeJob(object), nil
}

// ReadJob returns a job's record, or nil if it has none here.
func (c *Cluster) ReadJob(ctx context.Context, id string) (*model.SharedJob, error) {
	found, err := readBoth(c.places, func(namespace string) (*model.SharedJob, error) { return c.readJobIn(ctx, namespace, id) })
	return latestJob(found.primary, found.fallback), err
}

// RereadJob is ReadJob for the runner. One whose record is in the primary namespace takes no word from the fallback.
func (c *Cluster) RereadJob(ctx context.Context, job *model.SharedJob) (*model.SharedJob, error) {
	if job.Place.Namespace == c.places.primary {
		return c.readJobIn(ctx, c.places.primary, job.ID)
	}
	return c.ReadJob(ctx, job.ID)
}

// ListJobs lists the records of every operator's jobs, by ID.
func (c *Cluster) ListJobs(ctx context.Context) ([]*model.SharedJob, error) {
	found, err := readBoth(c.places, func(namespace string) ([]*model.SharedJob, error) {
		return watch.List(ctx, c.api, watch.Collection[corev1.ConfigMap]{Path: configMapsIn(namespace), LabelSelector: labelJobRecord + "=" + recordOfJob}, c.decodeJob)
	})
	if err != nil {
		return nil, err
	}
	byID := map[string]*model.SharedJob{}
	for _, job := range found.primary {
		byID[job.ID] = job
	}
	for _, job := range found.fallback {
		byID[job.ID] = latestJob(byID[job.ID], job)
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *model.SharedJob) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// saveJournalObject is save under JournalManager's name.
func (c *Cluster) saveJournalObject(ctx context.Context, namespace string, object *corev1.ConfigMap, saved any) error {
	return c.saveAs(ctx, url.Values{"fieldManager": {JournalManager}}, configMapsIn(namespace), object, saved)
}

// SaveJob writes a record if it is still as its Place says, and returns it with its new Place. Otherwise the
// fault is a conflict. With mayMove, a record goes to the fallback namespace when the primary refuses it.
func (c *Cluster) SaveJob(ctx context.Context, job *model.SharedJob, mayMove bool) (*model.SharedJob, error) {
	object, saved, at := encodeJob(job), &corev1.ConfigMap{}, job.Place
	save := func(namespace string) error {
		version, supersedes := at.Version, at.Supersedes
		if at.Namespace != "" && namespace != at.Namespace {
			version, supersedes = "", at.Content
			// A copy that no longer counts is replaced. One that does is a rival's, and the create conflicts.
			if old, _ := c.readJobIn(ctx, namespace, job.ID); old != nil && old.Place.Supersedes != at.Content {
				version = old.Place.Version
			}
		}
		if object.ResourceVersion = version; supersedes != "" {
			object.Annotations[annotationSupersedes] = supersedes
		}
		return c.saveJournalObject(ctx, namespace, object, saved)
	}
	var err error
	if at.Namespace == "" || mayMove && !at.Fallback {
		_, err = c.places.write(save)
	} else {
		err = save(at.Namespace)
	}
	if err != nil {
		return nil, err
	}
	return c.decodeJob(saved), nil
}

// SaveSegment stores a stretch of a job's journal under its digest. It is harmless to repeat.
func (c *Cluster) SaveSegment(ctx context.Context, id string, data []byte) (model.JournalSegment, error) {
	segment := model.JournalSegment{Digest: model.Digest(data), Size: len(data)}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(data) // a Buffer never fails
	_ = packer.Close()
	object := journalObject(segmentName(id, segment), id, recordSegment)
	object.BinaryData = map[string][]byte{segmentKey: packed.Bytes()}
	_, err := c.places.write(func(namespace string) error { return c.saveJournalObject(ctx, namespace, object, nil) })
	if model.ClassOf(err) == model.FaultConflict {
		err = nil
	}
	return segment, err
}

// ReadSegment returns the bytes that have the segment's digest, or nil if neither namespace has them.
func (c *Cluster) ReadSegment(ctx context.Context, id string, segment model.JournalSegment) ([]byte, error) {
	for _, namespace := range c.places.all() {
		object, err := get[corev1.ConfigMap](ctx, c, named(configMapsIn(namespace), segmentName(id, segment)))
		if isNotFound(err) || namespace == c.places.fallback && isClosed(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if unpacker, err := gzip.NewReader(bytes.NewReader(object.BinaryData[segmentKey])); err == nil {
			// The digest tells of any damage, and the limit keeps a small object from unpacking to a huge one.
			if data, _ := io.ReadAll(io.LimitReader(unpacker, int64(segment.Size))); model.Digest(data) == segment.Digest {
				return data, nil
			}
		}
	}
	return nil, nil
}

// DeleteJob removes a job's record and segments. It empties those that the user may change but not delete.
func (c *Cluster) DeleteJob(ctx context.Context, id string) error {
	var errs []error
	for _, namespace := range c.places.all() {
		objects, err := watch.List(ctx, c.api, watch.Collection[corev1.ConfigMap]{Path: configMapsIn(namespace), LabelSelector: labelJob + "=" + id},
			func(object *corev1.ConfigMap) metav1.ObjectMeta { return *object.ObjectMeta.DeepCopy() })
		if !isClosed(err) {
			errs = append(errs, err)
		}
		// The record goes last, so that a delete that is cut short is tried again.
		slices.SortFunc(objects, func(a, b metav1.ObjectMeta) int {
			return cmp.Compare(b.Labels[labelJobRecord], a.Labels[labelJobRecord])
		})
		for _, object := range objects {
			if err := c.deleteJournalObject(ctx, namespace, object); err != nil {
				return err
			}
		}
	}
	return errors.Join(errs...)
}

func (c *Cluster) deleteJournalObject(ctx context.Context, namespace string, object metav1.ObjectMeta) error {
	if !strings.HasPrefix(object.Name, managerName+"-job-") && !strings.HasPrefix(object.Name, managerName+"-journal-") {
		return nil // a label does not make another's ConfigMap ours
	}
	err := c.api.Do(ctx, apiclient.Request{
		Method: http.MethodDelete, Path: named(configMapsIn(namespace), object.Name), Body: deleteOptions(string(object.UID)),
		Query: url.Values{"fieldManager": {JournalManager}},
	}, nil)
	switch {
	case isNotFound(err):
		return nil
	case model.ClassOf(err) != model.FaultForbidden:
		return err
	}
	return c.saveJournalObject(ctx, namespace, &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: object.Name, ResourceVersion: object.ResourceVersion},
	}, nil)
}

// JournalNamespace finds, by dry runs, where this user's journals go.
func (c *Cluster) JournalNamespace(ctx context.Context) (string, error) {
	return c.places.write(func(namespace string) error {
		return c.saveJournalObject(DryRun(ctx), namespace, encodeJob(&model.SharedJob{ID: "dry-run"}), nil)
	})
}
