package ops

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

func TestJobRunsToItsEndAndLeavesAnAuditTrail(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine()
		id := f.start(engine, createRequest{Pool: "apps", Count: 2})
		status := f.finish(engine, id, StateSucceeded)
		f.expectWrites("0", "1")
		journal, err := os.ReadFile(status.Journal)
		f.must(err)
		for _, want := range []string{`"operator":"ops@host"`, `"admin in prod"`, `"--count=2"`, `"requestId":"request-1"`} {
			if !strings.Contains(string(journal), want) {
				f.Errorf("the journal lacks %s:\n%s", want, journal)
			}
		}
		if len(f.leases) > 0 {
			f.Errorf("Leases are left: %v", f.leases)
		}
	})
}

func TestAnotherProcessPausesResumesAndWatches(t *testing.T) {
	inBubble(t, func(f fixture) {
		owner, other := f.engine(), f.engine()
		id := f.start(owner, createRequest{Count: 3})
		f.after(stepTime + time.Second)
		if status := f.expect(other, id, StateRunning); status.Progress.Done != 1 || status.Local || status.Progress.Left == 0 {
			f.Errorf("the other process sees %+v", status)
		}
		f.send(other, id, VerbPause)
		f.after(time.Hour)
		f.expect(other, id, StatePaused)
		f.expectWrites("0")
		if leases, _ := f.ListLeases(f.Context()); len(leases) != 1 || !leases[0].Live(time.Now()) {
			f.Errorf("a paused job must keep its pool: %v", leases)
		}
		f.send(other, id, VerbResume)
		f.finish(other, id, StateSucceeded)
		f.expectWrites("0", "1", "2")
	})
}

func TestInterruptedJobResumesWithoutRepeatingAndTakesItsLeaseBack(t *testing.T) {
	inBubble(t, func(f fixture) {
		first, second := f.engine(), f.engine()
		id := f.start(first, createRequest{Count: 3})
		f.after(stepTime + time.Second)
		if got := first.Shutdown(); !slices.Equal(got, []string{id}) {
			f.Fatalf("Shutdown listed %v", got)
		}
		f.expect(second, id, StateInterrupted)

		plan, err := second.Plan(f.Context(), createRequest{Count: 1})
		f.must(err)
		if err := plan.Err(); err == nil || !strings.Contains(err.Error(), "job resume "+id) {
			f.Errorf("a new job on the pool got %v", err)
		}
		resumed := time.Now()
		f.send(second, id, VerbResume)
		f.finish(second, id, StateSucceeded)
		f.expectWrites("0", "1", "2")
		if took := time.Since(resumed); took > 2*stepTime+time.Second {
			f.Errorf("the resume took %s, so it waited for its own Lease", took)
		}
	})
}

func TestCancelSurvivesAnInterruption(t *testing.T) {
	inBubble(t, func(f fixture) {
		first, second := f.engine(), f.engine()
		id := f.start(first, createRequest{Count: 3})
		f.send(first, id, VerbCancel)
		f.after(time.Second)
		first.Shutdown()
		f.send(second, id, VerbResume)
		f.finish(second, id, StateCancelled)
		if f.expectWrites(); !f.undone {
			f.Error("the undo did not run to its end")
		}
		f.send(second, id, VerbResume)
		f.expect(second, id, StateCancelled)
	})
}

func TestSecondOperatorIsRefusedAndToldWhoHoldsThePool(t *testing.T) {
	inBubble(t, func(f fixture) {
		elsewhere := newFixture(f.T, f.world).engine()
		racing, err := elsewhere.Plan(f.Context(), createRequest{Count: 1})
		f.must(err)
		id := f.start(f.engine(), createRequest{Count: 3})
		f.after(time.Second)

		late, err := elsewhere.Plan(f.Context(), createRequest{Count: 1})
		f.must(err)
		if _, err := elsewhere.Start(late); !IsRefusal(err) || !strings.Contains(err.Error(), id) || !strings.Contains(err.Error(), "ops@host") {
			f.Errorf("a plan made later got %v", err)
		}
		loser, err := elsewhere.Start(racing)
		f.must(err)
		if status := f.finish(elsewhere, loser, StateFailed); !status.Refused || !strings.Contains(status.Error, id) {
			f.Errorf("a plan made earlier ended as %+v", status)
		}
		f.expectWrites()
	})
}

func TestJobThatLosesItsLeaseStopsWriting(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine()
		id := f.start(engine, createRequest{Count: 3})
		f.after(stepTime + time.Second)
		thief := model.Lease{Name: model.PoolLease("apps"), Job: "scale-other", Renewed: time.Now(), Duration: time.Hour}
		f.set(func() { f.leases[thief.Name] = thief })
		if status := f.finish(engine, id, StateFailed); !strings.Contains(status.Error, "scale-other") {
			f.Errorf("it failed with %q", status.Error)
		}
		f.expectWrites("0")
		if f.leases[thief.Name] != thief {
			f.Error("it touched the new holder's Lease")
		}
	})
}

func TestJobStopsIfAnotherHadItsLeaseWhileItWasCutOff(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine()
		id := f.start(engine, createRequest{Count: 8})
		f.after(time.Second)
		f.set(func() { f.down = &model.Fault{Class: model.FaultUnreachable} })
		f.after(time.Hour)
		before := f.written()
		f.set(func() {
			clear(f.leases) // as the other job left it
			f.down = nil
		})
		if status := f.finish(engine, id, StateFailed); !strings.Contains(status.Error, "lost its Lease") {
			f.Errorf("it failed with %q", status.Error)
		}
		f.expectWrites(before...)
		f.send(engine, id, VerbResume)
		f.finish(engine, id, StateSucceeded)
	})
}

func TestJobFreezesAndThaws(t *testing.T) {
	for class, want := range map[model.FaultClass]string{model.FaultUnreachable: "unreachable", model.FaultLogin: "login needed"} {
		inBubble(t, func(f fixture) {
			engine := f.engine()
			id := f.start(engine, createRequest{Count: 8})
			f.after(time.Second)
			f.set(func() { f.down = &model.Fault{Class: class} })
			f.after(FreezeAfter + pingEvery)
			before := f.written()
			f.after(time.Hour)
			f.expectWrites(before...)
			holds := f.expect(engine, id, StateRunning).Progress.Holds
			if !slices.ContainsFunc(holds, func(h Hold) bool { return h.Frozen && strings.Contains(h.Reason, want) }) {
				f.Errorf("holds are %+v, want one frozen by %q", holds, want)
			}
			f.set(func() { f.down = nil })
			f.finish(engine, id, StateSucceeded)
		})
	}
}

func TestOnlyWritesThatCannotHaveHappenedAreSentAgain(t *testing.T) {
	tests := []struct {
		class      model.FaultClass
		repeatable bool
		wantSends  int
	}{
		{model.FaultThrottled, false, 2},
		{model.FaultLogin, false, 2},
		{model.FaultTransient, false, 1},
		{model.FaultUnreachable, false, 1},
		{model.FaultTransient, true, 2},
		{model.FaultUnreachable, true, 2},
		{model.FaultConflict, true, 1},
	}
	for _, test := range tests {
		inBubble(t, func(f fixture) {
			var sent []time.Time
			engine := f.engine(once(func(ctx context.Context, job *Job) error {
				_, err := job.send(ctx, Intent{Action: "write"}, Plain(func(context.Context) error {
					if sent = append(sent, time.Now()); len(sent) == 1 {
						return &model.Fault{Class: test.class, RetryAfter: time.Minute}
					}
					return nil
				}), test.repeatable)
				return err
			}))
			f.finish(engine, f.start(engine, syncRequest{}), []State{1: StateFailed, 2: StateSucceeded}[test.wantSends])
			if len(sent) != test.wantSends || len(sent) == 2 && sent[1].Sub(sent[0]) < time.Minute {
				f.Errorf("%+v: sent at %v", test, sent)
			}
		})
	}
}

func TestForbiddenIsOutwaitedOnlyJustAfterAnOutage(t *testing.T) {
	for want, answers := range map[State][]model.FaultClass{
		StateSucceeded: {model.FaultUnreachable, model.FaultForbidden},
		StateFailed:    {model.FaultForbidden},
	} {
		inBubble(t, func(f fixture) {
			engine := f.engine(once(func(ctx context.Context, job *Job) error {
				_, err := Retry(ctx, job, func(context.Context) (done bool, err error) {
					if done = len(answers) == 0; !done {
						err, answers = &model.Fault{Class: answers[0]}, answers[1:]
					}
					return done, err
				})
				return err
			}))
			f.finish(engine, f.start(engine, syncRequest{}), want)
		})
	}
}

func TestJobStopsBeforeItsNextActionIfTheJournalCannotBeWritten(t *testing.T) {
	inBubble(t, func(f fixture) {
		f.journals = fillableStore{f.journals}
		engine := f.engine()
		id := f.start(engine, createRequest{Count: 3})
		f.after(stepTime + time.Second)
		fillDisk(engine, id)
		if status := f.finish(engine, id, StateFailed); !strings.Contains(status.Error, "journal cannot be written") {
			f.Errorf("it failed with %q", status.Error)
		}
		f.expectWrites("0")
		f.send(engine, id, VerbResume)
		f.finish(engine, id, StateSucceeded)
	})
}

func TestAFailureThatWasNotRecordedGivesWayToWhatAnotherProcessRecords(t *testing.T) {
	inBubble(t, func(f fixture) {
		f.journals = fillableStore{f.journals}
		first, second := f.engine(), f.engine()
		id := f.start(first, createRequest{Count: 2})
		f.after(time.Second)
		fillDisk(first, id)
		f.finish(first, id, StateFailed)
		f.send(second, id, VerbResume)
		f.finish(second, id, StateSucceeded)
		f.expect(first, id, StateSucceeded)
	})
}

// panicky is a cluster whose client has a bug.
type panicky struct{ *world }

func (panicky) Ping(context.Context) error               { panic("boom") }
func (panicky) Identity(context.Context) (string, error) { panic("boom") }

func TestPanicBesideTheJobFailsItToo(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine()
		engine.env.Connect = func(model.ClusterRef) (Cluster, error) { return panicky{f.world}, nil }
		if status := f.finish(engine, f.start(engine, createRequest{Count: 1}), StateFailed); !strings.Contains(status.Error, "boom") {
			f.Errorf("it failed with %q", status.Error)
		}
	})
}

func TestPanicFailsTheJobAndNotTheProcess(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine(once(func(ctx context.Context, job *Job) error {
			tasks := NewTasks(ctx, job)
			defer tasks.Close()
			for {
				woken := job.Woken()
				if done, err := tasks.Drive("bad", func(context.Context) error { panic("boom") }); done {
					return err
				}
				<-woken
			}
		}))
		if status := f.finish(engine, f.start(engine, syncRequest{}), StateFailed); !strings.Contains(status.Error, "boom") {
			f.Errorf("it failed with %q", status.Error)
		}
	})
}

func TestReadOnlyRefusesPlansAndControls(t *testing.T) {
	inBubble(t, func(f fixture) {
		writer, reader := f.engine(), f.engine()
		reader.env.ReadOnly = true
		allowed, err := writer.Plan(f.Context(), createRequest{Count: 1})
		f.must(err)
		id, err := writer.Submit(allowed)
		f.must(err)
		refused, err := reader.Plan(f.Context(), createRequest{Count: 1})
		f.must(err)
		_, startErr := reader.Start(allowed)
		for _, err := range []error{refused.Err(), startErr, reader.Send(f.Context(), id, Control{Verb: VerbResume})} {
			if !IsRefusal(err) || !strings.Contains(err.Error(), "read-only") {
				f.Errorf("got %v, want a read-only refusal", err)
			}
		}
		f.after(time.Hour)
		f.expectWrites()
	})
}

func TestControlThatTheJobHasNoUseForIsAUsageError(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine()
		id := f.start(engine, createRequest{Count: 1})
		for _, err := range []error{
			engine.Send(f.Context(), id, Control{Verb: VerbApprove}),
			engine.Send(f.Context(), "../nonesuch", Control{Verb: VerbPause}),
		} {
			if _, usage := errors.AsType[*UsageError](err); !usage {
				f.Errorf("got %v, want a usage error", err)
			}
		}
	})
}

func TestPruneKeepsWhatIsRecentOrUnfinished(t *testing.T) {
	inBubble(t, func(f fixture) {
		engine := f.engine(once(func(context.Context, *Job) error { return errors.New("no luck") }))
		failed := f.start(engine, syncRequest{})
		f.finish(engine, failed, StateFailed)
		var done []string
		for range 3 {
			done = append(done, f.finish(engine, f.start(engine, createRequest{Count: 1}), StateSucceeded).ID)
		}
		remaining := func() (ids []string) {
			for _, job := range engine.Jobs().Jobs {
				ids = append(ids, job.ID)
			}
			return ids
		}
		f.must(engine.Prune(time.Hour, 1))
		if len(remaining()) != 4 {
			f.Errorf("recent journals were pruned: %v remain", remaining())
		}
		f.after(2 * time.Hour)
		f.must(engine.Prune(time.Hour, 1))
		if want := []string{done[2], failed}; !slices.Equal(remaining(), want) {
			f.Errorf("%v remain, want %v", remaining(), want)
		}
	})
}

func TestOutsideTextLosesItsEscapes(t *testing.T) {
	const hostile = "a\x1b]52;c;aGk=\x07\x1b[2J\u202eb"
	inBubble(t, func(f fixture) {
		engine := f.engine(once(func(_ context.Context, job *Job) error {
			job.Step(Step{Target: hostile, Detail: hostile})
			job.Summary(hostile)
			job.Logf("%s", hostile)
			return errors.New(hostile)
		}))
		status := f.finish(engine, f.start(engine, syncRequest{}), StateFailed)
		texts := []string{
			status.Error, status.Progress.Summary, status.Progress.Steps[0].Target, status.Progress.Steps[0].Detail,
			status.Log[2].Text,
		}
		for i, text := range texts {
			if text != "ab" {
				f.Errorf("text %d is %q", i, text)
			}
		}
	})
}
