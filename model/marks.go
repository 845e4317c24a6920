package model

import (
	"slices"
	"strings"
)

// Mark is something a job does to a Node and must be able to undo. It is also
// the annotation that records one job's ID on the Node. Several jobs may rely
// on a mark, and it is lifted when the last of them releases it.
type Mark string

// The marks.
const (
	MarkCordon      Mark = "fleettui.io/cordon"      // spec.unschedulable
	MarkDraining    Mark = "fleettui.io/draining"    // its pods are being evicted
	MarkTerminating Mark = "fleettui.io/terminating" // its machine is being removed
	MarkSteer       Mark = "fleettui.io/steer"       // a PreferNoSchedule taint of the same key
	MarkShield      Mark = "fleettui.io/shield"      // the autoscaler's scale-down-disabled
)

// AllMarks lists every mark.
var AllMarks = []Mark{MarkCordon, MarkDraining, MarkTerminating, MarkSteer, MarkShield}

const (
	// AnnotationKept is set on a cordon that a job was asked to leave in place.
	AnnotationKept = "fleettui.io/cordon-kept"
	// AnnotationScaleDownDisabled keeps the cluster autoscaler from removing a node.
	AnnotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

	// jobsSuffix, after a mark or AnnotationKept, names the annotation that lists its jobs when there are several.
	jobsSuffix = "-jobs"
)

// MarkedBy is the job that the mark's annotation names, or "".
func (n *Node) MarkedBy(mark Mark) string { return n.Annotations[string(mark)] }

// Holders lists every job that relies on the mark, oldest first.
func (n *Node) Holders(mark Mark) []string { return holders(n.Annotations, mark) }

// HeldBy reports whether the job relies on the mark.
func (n *Node) HeldBy(job string, mark Mark) bool { return slices.Contains(n.Holders(mark), job) }

// Keepers lists the holders of the cordon that were asked to leave it in place.
func (n *Node) Keepers() []string { return keepers(n.Annotations) }

func holders(annotations map[string]string, mark Mark) []string {
	named := annotations[string(mark)]
	if named == "" {
		return nil
	}
	return parseJobs(named, annotations[string(mark)+jobsSuffix])
}

func keepers(annotations map[string]string) []string {
	named := annotations[string(MarkCordon)]
	if named == "" || annotations[AnnotationKept] == "" {
		return nil
	}
	return parseJobs(named, annotations[AnnotationKept+jobsSuffix])
}

// parseJobs ignores a list that lacks the named job: a release that knows no lists has set the mark since.
func parseJobs(named, list string) []string {
	if jobs := withoutJob(strings.Split(list, ","), ""); slices.Contains(jobs, named) {
		return jobs
	}
	return []string{named}
}

// MarkingJobs lists the jobs that have marks to undo on the Node, which may be nil.
func (n *Node) MarkingJobs() []string {
	if n == nil || len(n.Annotations) == 0 {
		return nil
	}
	var jobs []string
	for _, mark := range AllMarks {
		if mark == MarkCordon && n.Annotations[AnnotationKept] != "" {
			continue
		}
		for _, job := range n.Holders(mark) {
			jobs = AppendNew(jobs, job)
		}
	}
	return jobs
}

// NodeEdit is a private copy of the parts of a Node that jobs may change. Its maps are never nil.
type NodeEdit struct {
	Unschedulable bool
	Labels        map[string]string
	Annotations   map[string]string
	Taints        []Taint
	// Overridden lists the marks whose cordon or shield someone else has set
	// anew since a job did, which makes it theirs.
	Overridden []Mark
}

// Holders lists every job that relies on the mark, oldest first.
func (e *NodeEdit) Holders(mark Mark) []string { return holders(e.Annotations, mark) }

// Mark sets the marks for a job, or adds it to the jobs that rely on them. A
// cordon or shield that no job set is someone else's, and stays theirs.
func (e *NodeEdit) Mark(job string, marks ...Mark) {
	for _, mark := range marks {
		e.forgetIfLost(mark)
		jobs := e.Holders(mark)
		switch {
		case mark == MarkSteer && !slices.ContainsFunc(e.Taints, isSteerTaint):
			e.Taints = append(e.Taints, Taint{Key: string(MarkSteer), Effect: PreferNoSchedule})
		case len(jobs) > 0:
		case mark == MarkCordon:
			if e.Unschedulable {
				continue
			}
			e.Unschedulable = true
			// Other jobs' drains ended when the node was uncordoned.
			e.record(MarkDraining, slices.DeleteFunc(e.Holders(MarkDraining), func(other string) bool { return other != job }), nil)
		case mark == MarkShield:
			if isOn(e.Annotations, AnnotationScaleDownDisabled) {
				continue
			}
			e.Annotations[AnnotationScaleDownDisabled] = "true"
		}
		e.record(mark, AppendNew(jobs, job), keepers(e.Annotations))
	}
}

// Keep cordons the Node for a job that is to leave the cordon in place.
func (e *NodeEdit) Keep(job string) {
	e.Mark(job, MarkCordon)
	if jobs := e.Holders(MarkCordon); len(jobs) > 0 {
		e.record(MarkCordon, jobs, AppendNew(keepers(e.Annotations), job))
	}
}

// Unmark ends a job's reliance on the marks, and lifts those on which no other job relies.
func (e *NodeEdit) Unmark(job string, marks ...Mark) {
	for _, mark := range marks {
		e.forgetIfLost(mark)
		jobs := e.Holders(mark)
		if !slices.Contains(jobs, job) {
			continue
		}
		if jobs = withoutJob(jobs, job); len(jobs) == 0 && mark == MarkCordon {
			// An earlier release drains under another job's cordon without listing itself.
			jobs = withoutJob(e.Holders(MarkDraining), job)
		}
		if e.record(mark, jobs, withoutJob(keepers(e.Annotations), job)); len(jobs) > 0 {
			continue
		}
		switch mark {
		case MarkCordon:
			e.Unschedulable = false
		case MarkShield:
			delete(e.Annotations, AnnotationScaleDownDisabled)
		case MarkSteer:
			e.Taints = slices.DeleteFunc(e.Taints, isSteerTaint)
		}
	}
}

// forgetIfLost drops the record of a cordon or shield that someone else has lifted or made their own.
func (e *NodeEdit) forgetIfLost(mark Mark) {
	if slices.Contains(e.Overridden, mark) || len(e.Holders(mark)) == 0 ||
		mark == MarkCordon && !e.Unschedulable ||
		mark == MarkShield && e.Annotations[AnnotationScaleDownDisabled] != "true" {
		e.record(mark, nil, nil)
	}
}

// record writes who relies on a mark. Its annotation names the latest job, so that the cancel
// of an earlier one cannot lift it, even in a release that reads no lists. A kept cordon names a keeper.
func (e *NodeEdit) record(mark Mark, jobs, keeping []string) {
	e.recordList(string(mark), jobs)
	if mark == MarkCordon {
		e.recordList(AnnotationKept, keeping)
		if delete(e.Annotations, AnnotationKept); len(keeping) > 0 {
			e.Annotations[AnnotationKept], jobs = "true", keeping
		}
	}
	if delete(e.Annotations, string(mark)); len(jobs) > 0 {
		e.Annotations[string(mark)] = jobs[len(jobs)-1]
	}
}

func (e *NodeEdit) recordList(key string, jobs []string) {
	if delete(e.Annotations, key+jobsSuffix); len(jobs) > 1 {
		e.Annotations[key+jobsSuffix] = strings.Join(jobs, ",")
	}
}

func withoutJob(jobs []string, job string) []string {
	return slices.DeleteFunc(jobs, func(other string) bool { return other == job })
}

func isSteerTaint(t Taint) bool { return t.Key == string(MarkSteer) }
