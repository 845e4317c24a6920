package ops

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/model"
)

func TestAnEstimateIsGivenOnlyWhileThePaceBacksIt(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*Job)
		want time.Duration
	}{
		"a steady pace":                  {func(*Job) {}, 7 * time.Minute},
		"part of the way to the next":    {func(*Job) { time.Sleep(20 * time.Second) }, 7*time.Minute - 20*time.Second},
		"a longer gap than any before":   {func(*Job) { time.Sleep(61 * time.Second) }, 0},
		"a hold":                         {func(j *Job) { j.Hold("quota", Hold{Reason: "no quota"}) }, 0},
		"a blocked step":                 {func(j *Job) { j.Step(Step{Target: "n1", State: StepBlocked}) }, 0},
		"a soak or a window ahead":       {(*Job).NoEstimate, 0},
		"a countdown that ends after it": {func(j *Job) { j.Step(Step{Target: "n1", State: StepActive, Until: time.Now().Add(time.Hour)}) }, 0},
		"a countdown that ends before":   {func(j *Job) { j.Step(Step{Target: "n1", State: StepActive, Until: time.Now().Add(time.Minute)}) }, 7 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			job := &Job{run: &run{board: newBoard(func() {})}}
			job.run.board.began = time.Now()
			left := func() time.Duration {
				progress, _ := job.run.board.progress()
				return progress.Left
			}
			job.Count(5, 15) // an earlier attempt did these
			if got := left(); got != 0 {
				t.Errorf("before any work, %s is left", got)
			}
			for done := 6; done <= 8; done++ {
				time.Sleep(time.Minute)
				job.Count(done, 15)
				left()
			}
			c.then(job)
			if got := left(); got != c.want {
				t.Errorf("with %s, %s is left, want %s", name, got, c.want)
			}
		})
	}
}

func TestAClientsWaitShowsItsReasonAndItsEnd(t *testing.T) {
	inBubble(t, func(f fixture) {
		until := time.Now().Add(time.Minute)
		engine := f.engine(once(func(ctx context.Context, _ *Job) error {
			over := model.NoteWait(ctx, "the rate limit", until)
			err := Sleep(ctx, time.Until(until))
			over()
			time.Sleep(time.Minute)
			return err
		}))
		id := f.start(engine, syncRequest{})
		holds := func() []Hold {
			status, _ := engine.Status(id)
			return status.Progress.Holds
		}
		f.after(time.Second)
		if got := holds(); len(got) != 1 || got[0].Reason != "the rate limit" || !got[0].Until.Equal(until) {
			f.Errorf("while it waits, its holds are %v", got)
		}
		f.after(time.Minute)
		if got := holds(); len(got) != 0 {
			f.Errorf("after the wait, its holds are %v", got)
		}
		f.finish(engine, id, StateSucceeded)
	})
}
