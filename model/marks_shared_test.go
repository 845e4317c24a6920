package model_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestAMarkLastsWhileAnyJobReliesOnIt(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		edit := model.NodeEdit{Annotations: map[string]string{}}
		marking, cordoning, keeping := map[string]bool{}, map[string]bool{}, map[string]bool{}
		for range 30 {
			switch job := string(rune('a' + random.IntN(3))); random.IntN(4) {
			case 0:
				edit.Mark(job, model.AllMarks...)
				marking[job], cordoning[job] = true, true
			case 1:
				edit.Keep(job)
				cordoning[job], keeping[job] = true, true
			default:
				edit.Unmark(job, model.AllMarks...)
				delete(marking, job)
				delete(cordoning, job)
				delete(keeping, job)
			}
			named, kept := edit.Annotations[string(model.MarkCordon)], edit.Annotations[model.AnnotationKept] == "true"
			if edit.Unschedulable != (len(cordoning) > 0) || edit.Unschedulable != cordoning[named] ||
				kept != (len(keeping) > 0) || kept != keeping[named] ||
				(len(edit.Taints) == 1) != (len(marking) > 0) ||
				(edit.Annotations[model.AnnotationScaleDownDisabled] == "true") != (len(marking) > 0) ||
				len(edit.Holders(model.MarkTerminating)) != len(marking) ||
				len(cordoning) == 0 && len(edit.Annotations) > 0 {
				t.Fatalf("seed %d: %v mark, %v cordon and %v keep, but the Node is %+v", seed, marking, cordoning, keeping, edit)
			}
		}
	}
}

func TestMarksOfAnEarlierRelease(t *testing.T) {
	edit := model.NodeEdit{Unschedulable: true, Annotations: map[string]string{string(model.MarkCordon): "a", string(model.MarkDraining): "b"}}
	edit.Unmark("a", model.AllMarks...)
	modeltest.Equal(t, "the cordon stays for the drain", edit.Unschedulable, true)
	edit.Mark("c", model.MarkCordon)
	// It uncordons, and cordons for another job, with the list left as it was.
	delete(edit.Annotations, string(model.MarkDraining))
	edit.Annotations[string(model.MarkCordon)] = "d"
	edit.Unmark("d", model.AllMarks...)
	modeltest.Equal(t, "a stale list holds something", edit.Unschedulable || len(edit.Annotations) > 0, false)
}

func TestWhatAPersonChangesBecomesTheirs(t *testing.T) {
	edit := model.NodeEdit{Annotations: map[string]string{}}
	edit.Mark("a", model.MarkCordon, model.MarkDraining)
	edit.Keep("a")
	edit.Unschedulable = false
	edit.Mark("b", model.MarkCordon, model.MarkShield)

	lifted := edit
	lifted.Annotations = maps.Clone(edit.Annotations)
	lifted.Unmark("b", model.AllMarks...)
	modeltest.Equal(t, "a cordon that a person lifted comes back", lifted.Unschedulable, false)

	edit.Overridden, edit.Annotations[model.AnnotationScaleDownDisabled] = []model.Mark{model.MarkCordon}, "yes"
	edit.Mark("c", model.MarkCordon, model.MarkShield)
	edit.Unmark("b", model.AllMarks...)
	edit.Unmark("c", model.AllMarks...)
	modeltest.Equal(t, "their cordon stays", edit.Unschedulable, true)
	modeltest.Equal(t, "their shield stays", edit.Annotations[model.AnnotationScaleDownDisabled], "yes")
}
