package model

import "slices"

// Mark is something a job does to a Node and must be able to undo. It is also
// the annotation that records the job's ID on the Node.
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
	// AnnotationKept is set on a cordon that its job was asked to leave in place.
	AnnotationKept = "fleettui.io/cordon-kept"
	// AnnotationScaleDownDisabled keeps the cluster autoscaler from removing a node.
	AnnotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// MarkedBy is the job that set the mark, or "".
func (n *Node) MarkedBy(mark Mark) string { return n.Annotations[string(mark)] }

// markingJobs lists the jobs that have marks to undo on the Node, which may be nil.
func (n *Node) markingJobs() []string {
	if n == nil || len(n.Annotations) == 0 {
		return nil
	}
	var jobs []string
	for _, mark := range AllMarks {
		job := n.MarkedBy(mark)
		if job == "" || slices.Contains(jobs, job) {
			continue
		}
		if _, kept := n.Annotations[AnnotationKept]; mark != MarkCordon || !kept {
			jobs = append(jobs, job)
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
}

// Mark sets the marks for a job. A cordon or shield that is already there is
// someone else's, and stays theirs.
func (e *NodeEdit) Mark(job string, marks ...Mark) {
	for _, mark := range marks {
		switch mark {
		case MarkCordon:
			if e.Unschedulable {
				continue
			}
			e.Unschedulable = true
			delete(e.Annotations, AnnotationKept)
		case MarkShield:
			if e.Annotations[AnnotationScaleDownDisabled] == "true" {
				continue
			}
			e.Annotations[AnnotationScaleDownDisabled] = "true"
		case MarkSteer:
			if !slices.ContainsFunc(e.Taints, isSteerTaint) {
				e.Taints = append(e.Taints, Taint{Key: string(MarkSteer), Effect: PreferNoSchedule})
			}
		}
		e.Annotations[string(mark)] = job
	}
}

// Unmark undoes those of the marks that the job set.
func (e *NodeEdit) Unmark(job string, marks ...Mark) {
	for _, mark := range marks {
		if owner, marked := e.Annotations[string(mark)]; !marked || owner != job {
			continue
		}
		delete(e.Annotations, string(mark))
		switch mark {
		case MarkCordon:
			e.Unschedulable = false
			delete(e.Annotations, AnnotationKept)
		case MarkShield:
			delete(e.Annotations, AnnotationScaleDownDisabled)
		case MarkSteer:
			e.Taints = slices.DeleteFunc(e.Taints, isSteerTaint)
		}
	}
}

func isSteerTaint(t Taint) bool { return t.Key == string(MarkSteer) }
