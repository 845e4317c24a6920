package model_test

import (
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestMarksUndoOnlyTheirOwn(t *testing.T) {
	byPerson := model.NodeEdit{Unschedulable: true, Annotations: map[string]string{model.AnnotationScaleDownDisabled: "true"}}
	byPerson.Mark("job", model.AllMarks...)
	byPerson.Unmark("job", model.AllMarks...)
	modeltest.Equal(t, "a person's cordon survives", byPerson.Unschedulable, true)
	modeltest.Equal(t, "only their shield is left", len(byPerson.Annotations)+len(byPerson.Taints), 1)

	ours := model.NodeEdit{Annotations: map[string]string{}}
	ours.Mark("job", model.AllMarks...)
	ours.Unmark("other", model.AllMarks...)
	modeltest.Equal(t, "another job cannot uncordon", ours.Unschedulable, true)
	ours.Unmark("job", model.AllMarks...)
	modeltest.Equal(t, "marks left after the job's undo", ours.Unschedulable || len(ours.Annotations)+len(ours.Taints) > 0, false)
}
