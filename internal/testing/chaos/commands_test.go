package chaos

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

// job is a change command, and the job that it starts if its plan is confirmed.
type job struct {
	name     string // such as A1
	operator string
	request  ops.Request
	ask      judge.Ask
	judged   *judge.Job
	planned  time.Time

	mu          sync.Mutex
	id          string // empty until it starts
	planning    bool
	paused      bool
	over, lost  bool
	shared      bool // the other operator may have its journal too
	frozenUntil time.Time
	processes   map[*rig.Process]bool // true for one that runs the job
	text        string                // its plan, and its log at the end of each run
}

func (j *job) edit(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

func (j *job) is(test func() bool) (result bool) {
	j.edit(func() { result = test() })
	return result
}

// open reports whether the job can be resumed or cancelled.
func (j *job) open() bool        { return j.is(func() bool { return j.id != "" && !j.over && !j.lost }) }
func (j *job) journalLost() bool { return j.is(func() bool { return j.lost }) }
func (j *job) active() bool      { return j.is(func() bool { return len(j.processes) > 0 && !j.paused }) }
func (j *job) running() bool     { return j.open() && j.active() && len(j.runners()) > 0 }
func (j *job) stopped() bool     { return j.open() && !j.active() }

// preoccupied reports whether a cancel has to wait: for a prompt, or for a frozen process.
func (j *job) preoccupied() bool {
	return j.is(func() bool { return j.planning || time.Now().Before(j.frozenUntil) })
}

func (j *job) runners() (runners []*rig.Process) {
	j.edit(func() {
		for process, runs := range j.processes {
			if runs {
				runners = append(runners, process)
			}
		}
	})
	return runners
}

func (s *shift) allJobs() []*job { return s.jobsThat(func(*job) bool { return true }) }

func (s *shift) jobsThat(test func(*job) bool) []*job {
	return slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return !test(j) })
}

// command runs work in a new process of the job's operator, and returns a flag that is set once that has exited.
func (s *shift) command(j *job, readOnly bool, work func(*rig.Process)) *atomic.Bool {
	return s.commandOf(j.operator, j, readOnly, work)
}

func (s *shift) commandOf(operator string, j *job, readOnly bool, work func(*rig.Process)) *atomic.Bool {
	options := s.rig.Options
	options.Operator, options.StateDir = operator+"@test", s.folders[operator]
	if readOnly {
		s.makeReadOnly(&options)
	}
	options.Transport = j.judged.NewRun(readOnly)
	process, err := rig.Spawn(s.t.Context(), options)
	rig.Must(s.t, err)
	j.edit(func() { j.processes[process] = false })
	exited := &atomic.Bool{}
	s.commands.Go(func() {
		work(process)
		var ran []string
		j.edit(func() {
			if j.processes[process] {
				ran = []string{j.id}
			}
		})
		if err := process.Exit(ran...); err != nil {
			s.t.Error(err)
		}
		j.edit(func() { delete(j.processes, process) })
		exited.Store(true)
	})
	return exited
}

// launch is a change command: it plans, waits at the prompt, and follows the job.
func (s *shift) launch(operator string, request ops.Request, ask judge.Ask, prompt time.Duration) *job {
	name := fmt.Sprintf("%s%d", operator, len(s.jobs)+1)
	j := &job{name: name, operator: operator, request: request, ask: ask, judged: s.judge.Plan(name, ask), planned: time.Now(), planning: true, processes: map[*rig.Process]bool{}}
	s.jobs = append(s.jobs, j)
	definition, _ := s.rig.App.Engine.Definitions().Find(request.Kind())
	s.judge.Notef("%s: %s", name, strings.Join(slices.DeleteFunc(definition.Draft(request).Args(), isConstantFlag), " "))
	s.command(j, false, func(process *rig.Process) {
		started := s.confirm(j, process, prompt)
		j.edit(func() { j.planning = false })
		if started {
			s.follow(j, process)
		}
	})
	return j
}

func isConstantFlag(arg string) bool {
	return strings.Contains(arg, "timeout=") || strings.HasPrefix(arg, "--min-ready")
}

func (s *shift) confirm(j *job, process *rig.Process, prompt time.Duration) (started bool) {
	plan, err := process.App.Plan(process.Context(), j.request)
	if err == nil {
		j.judged.Planned()
		j.edit(func() { j.text = rig.PlanText(plan) })
		err = plan.Err()
	}
	switch {
	case process.Killed():
		return false
	case err != nil:
		s.ends(j, "refused", err.Error())
		return false
	case plan.Empty():
		s.ends(j, "nothing to do", plan.Summary)
		j.judged.Succeed()
		return false
	case len(plan.Consents) > 0:
		s.ends(j, "declined", plan.Consents[0].Prompt)
		return false
	}
	if ops.Sleep(process.Context(), prompt) != nil {
		return false
	}
	s.judge.Notef("%s is confirmed", j.name)
	j.judged.Start()
	id, err := process.App.Start(plan)
	if err != nil {
		s.ends(j, "refused", err.Error())
		j.judged.Cancel()
		return false
	}
	j.edit(func() { j.id = id })
	return true
}

// send is `fleettui job VERB`. If the job comes to run in the new process, that follows it.
func (s *shift) send(j *job, verb ops.Verb) (exited *atomic.Bool) { return s.sendAs(j, verb, false) }

func (s *shift) sendAs(j *job, verb ops.Verb, readOnly bool) (exited *atomic.Bool) {
	s.judge.Notef("job %s %s", verb, j.name)
	return s.command(j, readOnly, func(process *rig.Process) {
		err := process.App.Send(process.Context(), j.id, ops.Control{Verb: verb})
		status, _ := process.App.Engine.Status(j.id) // A journal that is gone reads as not local.
		if err != nil {
			s.judge.Notef("job %s %s fails: %s", verb, j.name, firstLine(err.Error()))
			return
		}
		j.edit(func() { j.paused = verb == ops.VerbPause })
		if status.Local || !status.Remote && verb != ops.VerbPause && len(j.runners()) == 0 {
			s.follow(j, process)
		}
	})
}

// follow returns when the process lets go of the job, or is killed. The judge hears of an exit 0 in that same instant.
func (s *shift) follow(j *job, process *rig.Process) {
	j.edit(func() { j.processes[process] = true })
	for {
		changed := process.App.Engine.Changed()
		status, err := process.App.Engine.Status(j.id)
		switch {
		case process.Killed():
			j.judged.Crash()
			s.ends(j, "killed", "")
		case err != nil:
			s.ends(j, "failed", err.Error())
		case status.Local:
			select {
			case <-changed:
			case <-process.Context().Done():
			}
			continue
		default:
			s.record(j, status)
		}
		if *showJobs {
			j.edit(func() { j.text += "--\n" + rig.JobText(status) })
		}
		return
	}
}

func (s *shift) record(j *job, status ops.Status) {
	if j.is(func() bool { over := j.over; j.over, j.paused = over || status.State.Final(), false; return over }) {
		return
	}
	s.ends(j, string(status.State), status.Error)
	s.checkResult(j, status)
	switch status.State {
	case ops.StateSucceeded:
		j.judged.Succeed()
	case ops.StateCancelled:
		j.judged.Cancel()
	}
}

func (s *shift) ends(j *job, how, why string) {
	s.counts.add(how)
	s.judge.Notef("%s: %s", j.name, strings.TrimSuffix(how+": "+firstLine(why), ": "))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.200s", line)
}

// killAll ends every process.
func (s *shift) killAll() {
	for _, j := range s.jobs {
		j.edit(func() {
			for process := range j.processes {
				process.Kill()
			}
		})
	}
	s.commands.Wait()
}

func (s *shift) details() (text string) {
	if !*showJobs {
		return ""
	}
	s.killAll()
	for _, j := range s.jobs {
		text += fmt.Sprintf("\n== %s\n%s", j.name, j.text)
	}
	return text
}
