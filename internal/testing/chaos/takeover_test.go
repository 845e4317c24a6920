package chaos

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

var everyWrite = flag.Bool("every-write", false, "take every job over at every write, on every kind of pool")

// lid is the network of a laptop that falls asleep at one of its writes, those of the journal among them.
type lid struct {
	next   http.RoundTripper
	at     int
	moment rig.Moment
	opened chan struct{}

	mu     sync.Mutex
	writes int
	late   []string // what it changed after it woke
}

func (l *lid) shut() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.at > 0 && l.writes >= l.at
}

func (l *lid) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	write := request.Method != http.MethodGet && !strings.Contains(path, "ResourceGraph") && !strings.Contains(path, "/selfsubject") && !strings.Contains(path, "/leases") && !request.URL.Query().Has("dryRun")
	l.mu.Lock()
	if write {
		l.writes++
	}
	asleep, last := l.at > 0 && l.writes >= l.at, write && l.writes == l.at
	select {
	case <-l.opened:
		if asleep = false; write && !rig.IsJournalWrite(request) {
			l.late = append(l.late, request.Method+" "+path)
		}
	default:
	}
	l.mu.Unlock()
	if !asleep {
		return l.next.RoundTrip(request)
	}
	if last && l.moment == rig.After {
		if response, err := l.next.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	}
	<-l.opened
	return nil, errors.New("connection reset")
}

// TestTwoOperatorsTakeOver has the first operator's laptop fall asleep before or after a write. A colleague with other
// context names takes the job over once the Lease has lapsed, and the laptop wakes up during that run or after it.
func TestTwoOperatorsTakeOver(t *testing.T) {
	for _, tr := range trials {
		for i, kind := range tr.kinds {
			// Our own rollout and AKS's get every write. Every other job gets one in its middle.
			every := *everyWrite || tr.name == "upgrade" && (kind == "aks-machines" || kind == "aks-scaleset")
			if tr.evict || !every && i != len(tr.kinds)-1 {
				continue
			}
			t.Run(tr.name+"-"+kind, func(t *testing.T) {
				t.Parallel()
				writes := tr.takeOver(t, kind, 0, rig.Before)
				for n := 1; n <= writes && !t.Failed(); n++ {
					moments := []rig.Moment{rig.Before, rig.After}
					if !*everyWrite {
						moments = moments[n%2:][:1]
					}
					for _, moment := range moments {
						if every || n == (writes+1)/2 {
							t.Run(fmt.Sprint(moment, " write ", n), func(t *testing.T) { tr.takeOver(t, kind, n, moment) })
						}
					}
				}
			})
		}
	}
}

// takeOver returns how many writes the first operator made. With n = 0 nothing disturbs her.
func (tr trial) takeOver(t *testing.T, kind string, n int, moment rig.Moment) (writes int) {
	rig.Run(t, tr.scenario(1, kind, &dice{rand: rand.New(rand.NewPCG(1, 0))}), func(t *testing.T, alice *rig.Rig) {
		request, peak := tr.prepare(t, alice), 0
		bob := alice.Colleague("bob")
		laptop, options := &lid{next: alice.Transport(), at: n, moment: moment, opened: make(chan struct{})}, alice.Options
		wake := sync.OnceFunc(func() { close(laptop.opened) })
		defer wake()
		options.Transport = laptop
		first, err := app.New(options)
		rig.Must(t, err)
		alice.App.Close()
		alice.App = first
		alice.World.Observe(func(truth arm.Truth) { peak = max(peak, truth.Pool(pool).InAzure) })

		id := alice.Start(request)
		alice.Until("the laptop sleeps, or the job ends", func() bool { return laptop.shut() || !alice.Status(id).Owned })
		if laptop.shut() {
			time.Sleep(leaseLapse)
		}
		found, err := bob.App.FindJob(t.Context(), id)
		if errors.Is(err, ops.ErrNoJob) || err == nil && found.State.Final() { // there is nothing to take over
			wake()
			alice.Expect(alice.Wait(id), ops.StateSucceeded)
		} else {
			finished := alice.Status(id).State.Final() // only the record of that was lost
			bob.Start(ops.TakeOver{ID: id, Verb: ops.VerbResume})
			if time.Sleep(time.Second); n%4 < 2 {
				bob.Wait(id)
			}
			wake()
			end := alice.Wait(id)
			if !finished {
				rig.Says(t, alice.Expect(end, ops.StateFailed).Error, "bob@test", "has taken the job over")
			}
			bob.Expect(bob.Wait(id), ops.StateSucceeded)
			if len(laptop.late) > 0 {
				t.Errorf("the first runner woke and sent %v", laptop.late)
			}
			alice.Find(id)
			if own := alice.App.Engine.Jobs().Jobs[0]; own.State != ops.StateSucceeded || !finished && !slices.ContainsFunc(own.Log, func(l ops.LogLine) bool { return strings.Contains(l.Text, "took the job over") }) {
				t.Errorf("her copy has not caught up:\n%s", rig.JobText(own))
			}
		}
		if peak > tr.most {
			t.Errorf("Azure held %d machines, and the bound is %d", peak, tr.most)
		}
		if tr.checkEnd(t, alice); t.Failed() {
			t.Log(rig.JobText(bob.Find(id)))
		}
		writes = laptop.writes
	})
	return writes
}

// takeOver has the other operator resume or cancel a job, or have it handed over first. Its first operator may later take it back.
func (s *shift) takeOver(j *job) {
	verb, handOver := pick(s.dice, ops.VerbResume, ops.VerbResume, ops.VerbCancel), s.percent(40)
	j.edit(func() { j.shared = true })
	s.sendFrom(colleagueOf[j.operator], j, verb, handOver)
}

var colleagueOf = map[string]string{"A": "B", "B": "A"}

// sendFrom is `fleettui job VERB --yes` on an operator's machine, whether or not that has the journal.
func (s *shift) sendFrom(operator string, j *job, verb ops.Verb, handOver bool) (exited func() bool) {
	s.judge.Notef("%s: job %s --yes %s (after a handover: %t)", operator, verb, j.name, handOver)
	return s.commandOf(operator, j, false, func(process *rig.Process) {
		ctx, a := process.Context(), process.App
		if handOver && a.Send(ctx, j.id, ops.Control{Verb: ops.VerbHandover}) == nil {
			_, _ = a.Engine.Follow(ctx, j.id, func(ops.Status) {}) // the next command finds how it stands
		}
		status, err := a.FindJob(ctx, j.id)
		if err == nil && status.Foreign && !status.State.Final() {
			var plan *ops.Plan
			if plan, err = a.Plan(ctx, ops.TakeOver{ID: j.id, Verb: verb}); err == nil {
				_, err = a.Start(plan)
			}
		} else if err == nil {
			err = a.Send(ctx, j.id, ops.Control{Verb: verb})
		}
		if err != nil {
			s.judge.Notef("%s: job %s %s fails: %s", operator, verb, j.name, firstLine(err.Error()))
			return
		}
		j.edit(func() { j.paused = false })
		if status, _ := a.Engine.Status(j.id); !status.Remote && (status.Local || len(j.runners()) == 0) {
			s.counts.add("taken over")
			s.follow(j, process)
		}
	}).Load
}

// cancelFromTheCluster ends a job whose state directory is lost, if its cluster has its journal.
func (s *shift) cancelFromTheCluster(j *job) {
	j.judged.FindJournal()
	for range cancelRounds {
		exited := s.sendFrom(j.operator, j, ops.VerbCancel, false)
		if !s.await(cancelLimit, exited) || j.is(func() bool { return j.over }) {
			return
		}
		time.Sleep(leaseLapse)
	}
}
