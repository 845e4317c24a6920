package judge

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
)

type node struct {
	*corev1.Node
	registered   time.Time
	ready        bool
	readyChanged time.Time
	podsChanged  time.Time
	// The last change to spec.unschedulable, and the job that made it.
	cordonChanged time.Time
	cordonBy      *Job
	keptFor       string // Who has been told that it is cordoned for good.
	everKept      bool   // A job has been asked to cordon it for good, now or earlier.
}

type pod struct {
	*corev1.Pod
	bound time.Time
}

type volume struct {
	*corev1.PersistentVolume
	created time.Time
}

func (j *Judge) observeCluster(change kubeapi.Change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	by, latest, gone := j.jobOf(change.Caller), change.After, change.After == nil
	if gone {
		latest = change.Before
	}
	switch object := latest.(type) {
	case *corev1.Node:
		j.observeNode(object, gone, by)
	case *corev1.Pod:
		j.observePod(object, gone, by)
	case *corev1.PersistentVolume:
		if known := j.volumes[object.Name]; gone {
			delete(j.volumes, object.Name)
		} else if known == nil {
			j.volumes[object.Name] = &volume{object, time.Now()}
		}
	case *corev1.Secret:
		j.tokens[object.Name] = !gone && object.Type == corev1.SecretTypeBootstrapToken
	case *corev1.ConfigMap:
		before, _ := change.Before.(*corev1.ConfigMap)
		if p, count := j.pools[strings.TrimPrefix(object.Name, "fleettui-pool-")], recordedCount(object); p != nil && count >= 0 && count != recordedCount(before) {
			j.checkRecord(p, count, by)
		}
	case *unstructured.Unstructured:
		// Karpenter drains and deletes whatever it finds, so the delete of a NodeClaim is the point of no return.
		if by != nil && object.GetKind() == "NodeClaim" && deleting(object) && !deleting(change.Before) {
			j.observeClaimDelete(object.GetName(), by)
		}
	}
}

func deleting(object runtime.Object) bool {
	meta, ok := object.(metav1.Object)
	return ok && meta.GetDeletionTimestamp() != nil
}

// recordedCount is the count in a pool's goal record, or -1.
func recordedCount(record *corev1.ConfigMap) int {
	var goal struct{ Count *struct{ Value int } }
	if record == nil || json.Unmarshal([]byte(record.Data["goal.json"]), &goal) != nil || goal.Count == nil {
		return -1
	}
	return goal.Count.Value
}

func (j *Judge) observeNode(object *corev1.Node, gone bool, by *Job) {
	n := j.nodes[object.Name]
	if gone {
		if m := j.machineOf(object.Name); by != nil && m != nil && j.live(m) {
			j.failf(Harm, "%s deletes the live Node %s, whose VM is running", by, object.Name)
		}
		delete(j.nodes, object.Name)
		return
	}
	if n == nil {
		n = &node{Node: object, registered: time.Now(), readyChanged: time.Now()}
		j.nodes[object.Name] = n
	}
	ready := slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if ready != n.ready {
		n.ready, n.readyChanged = ready, time.Now()
	}
	if object.Spec.Unschedulable != n.Spec.Unschedulable {
		j.observeCordon(n, object.Spec.Unschedulable, by)
	}
	n.Node = object
}

func (j *Judge) observeCordon(n *node, cordoned bool, by *Job) {
	switch {
	case by == nil:
	case cordoned:
		j.notef("  %s cordons %s", by, n.Name)
	default:
		j.notef("  %s uncordons %s", by, n.Name)
		j.checkUncordon(n, by)
		if n.keptFor != "" && !by.Uncordons {
			j.failf(Outcome, "%s uncordons %s, which %s had cordoned for good", by, n.Name, n.keptFor)
		}
	}
	n.cordonChanged, n.cordonBy, n.keptFor = time.Now(), by, ""
}

// KeepCordon says that a person has just cordoned a Node that was schedulable. One that still has
// a job's note, from a cordon that a person lifted, looks as if nothing had happened, so no client could tell.
func (j *Judge) KeepCordon(name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if n := j.nodes[name]; n != nil && n.Spec.Unschedulable && n.cordonBy == nil && n.Annotations[markPrefix+"cordon"] == "" {
		n.keptFor = "a person"
	}
}

func (j *Judge) observePod(object *corev1.Pod, gone bool, by *Job) {
	known := j.pods[object.UID]
	if by != nil && known != nil && !deleting(known.Pod) && (gone || deleting(object)) {
		j.checkEviction(known, by)
	}
	if n := j.nodes[object.Spec.NodeName]; n != nil && (gone || known == nil) {
		n.podsChanged = time.Now()
	}
	switch {
	case gone:
		delete(j.pods, object.UID)
	case known != nil:
		known.Pod = object
	case object.Spec.NodeName != "":
		j.pods[object.UID] = &pod{object, time.Now()}
	}
}

// movable returns a pod that a drain would move and that was on the node before that moment, or nil.
func (j *Judge) movable(nodeName string, moment time.Time) *pod {
	for _, p := range j.pods {
		owner := metav1.GetControllerOfNoCopy(p.Pod)
		stays := owner != nil && owner.Kind == "DaemonSet" || metav1.HasAnnotation(p.ObjectMeta, corev1.MirrorPodAnnotationKey)
		finished := p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
		if p.Spec.NodeName == nodeName && !stays && !finished && p.bound.Before(moment) {
			return p
		}
	}
	return nil
}
