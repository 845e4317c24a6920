package chaos

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

// operatorActions are what operators do to their jobs, and what befalls their processes and files.
var operatorActions = []action{
	{"pause", 2, onJob((*job).running, func(s *shift, j *job) { s.send(j, ops.VerbPause) })},
	{"cancel", 2, onJob((*job).open, func(s *shift, j *job) { s.send(j, ops.VerbCancel) })},
	{"crash", 3, onJob((*job).running, (*shift).crash)},
	{"freeze", 2, onJob((*job).running, (*shift).freeze)},
	{"stall watches", 2, onJob((*job).running, (*shift).stallWatches)},
	{"lose lock file", 1, onJob((*job).running, (*shift).loseLockFile)},
	{"lose state directory", 1, onJob((*job).running, (*shift).loseStateDirectory)},
	{"take over", 4, onJob((*job).open, (*shift).takeOver)},
	{"resume read-only", 1, onJob((*job).running, (*shift).resumeReadOnly)},
}

// resume is open to every seed, since jobs also stop by themselves.
var resume = action{"resume", 2, onJob((*job).stopped, func(s *shift, j *job) { s.send(j, ops.VerbResume) })}

// onJob does something to one of the jobs that pass the test.
func onJob(test func(*job) bool, do func(*shift, *job)) func(*shift) bool {
	return func(s *shift) bool {
		jobs := s.jobsThat(test)
		if len(jobs) > 0 {
			do(s, pick(s.dice, jobs...))
		}
		return len(jobs) > 0
	}
}

// startJob draws a request. Often it is the one that a colleague has just made, as when both are paged.
func (s *shift) startJob() bool {
	if len(s.jobs) == mostJobs || len(s.jobsThat((*job).active)) >= 2 {
		return false
	}
	prompt := s.upTo(pick(s.dice, time.Millisecond, time.Millisecond, 40*time.Second))
	defer s.doomLatest()
	if len(s.jobs) > 0 && s.percent(25) {
		last := s.jobs[len(s.jobs)-1]
		s.launch(colleagueOf[last.operator], last.request, s.rename(last.ask), prompt)
		return true
	}
	o := &order{dice: s.dice, shift: s, Ask: judge.Ask{Pools: []string{pick(s.dice, s.pools...)}}}
	request := pick(s.dice, s.kinds...).draw(o)
	s.launch(pick(s.dice, "A", "B"), request, o.Ask, prompt)
	return true
}

// doomLatest sometimes has the latest command crash at one of its first writes. A quick job is over before any other step.
func (s *shift) doomLatest() {
	if j := s.jobs[len(s.jobs)-1]; s.percent(20) {
		writes, moment := 2+s.below(6), pick(s.dice, rig.Before, rig.After)
		j.edit(func() {
			for process := range j.processes {
				process.KillAt(writes, moment)
			}
		})
	}
}

// rename points an earlier ask at the machines that have its names now.
func (s *shift) rename(ask judge.Ask) judge.Ask {
	ask.Machines = slices.Clone(ask.Machines)
	for _, vm := range s.vms(ask.Pools[0]) {
		for i := range ask.Machines {
			if ask.Machines[i].Node == vm.Node {
				ask.Machines[i] = vm
			}
		}
	}
	return ask
}

func (s *shift) crash(j *job) {
	writes, moment := s.below(6), pick(s.dice, rig.Before, rig.After)
	for _, process := range j.runners() {
		if writes == 0 {
			process.Kill()
		} else {
			process.KillAt(writes, moment)
		}
	}
	if s.percent(40) {
		time.Sleep(leaseLapse)
	}
}

// freeze outlasts the job's Lease. Half the time the others wait until it has lapsed.
func (s *shift) freeze(j *job) {
	duration := leaseLapse + s.upTo(40*time.Second)
	s.judge.Notef("%s is frozen for %s", j.name, duration.Round(time.Second))
	j.edit(func() { j.frozenUntil = time.Now().Add(duration) })
	for _, process := range j.runners() {
		process.Freeze(duration)
	}
	if s.percent(50) {
		time.Sleep(leaseLapse - 4*time.Second)
	}
}

func (s *shift) stallWatches(j *job) {
	duration := s.upTo(time.Minute)
	s.judge.Notef("the watches of %s stall for %s", j.name, duration.Round(time.Second))
	for _, process := range j.runners() {
		process.StallWatches(duration)
	}
}

func (s *shift) loseLockFile(j *job) {
	s.judge.Notef("the lock file of %s is deleted", j.name)
	rig.Must(s.t, os.RemoveAll(filepath.Join(s.folders[j.operator], "jobs", "run", j.id, "lock")))
	s.send(j, ops.VerbResume)
}

func (s *shift) loseStateDirectory(j *job) {
	if slices.ContainsFunc(s.jobs, func(j *job) bool { return j.is(func() bool { return j.shared }) }) {
		return // the judge holds that a job has one journal to lose
	}
	s.judge.Notef("the state directory of %s is deleted", j.operator)
	rig.Must(s.t, os.RemoveAll(s.folders[j.operator]))
	for _, other := range s.jobsThat((*job).open) {
		if other.operator == j.operator {
			other.edit(func() { other.lost = true })
			other.judged.LoseJournal()
		}
	}
}

// resumeReadOnly resumes a job whose cluster has been made read-only, with only another cluster in view.
func (s *shift) resumeReadOnly(j *job) {
	for _, process := range j.runners() {
		process.Kill()
	}
	time.Sleep(time.Second)
	s.judge.Notef("the next command has %s read-only in its config, and --cluster %s", cluster, otherCluster)
	s.sendAs(j, pick(s.dice, ops.VerbResume, ops.VerbCancel), true)
}

func (s *shift) makeReadOnly(options *app.Options) {
	var err error
	text := strings.Replace(s.rig.ConfigYAML(), "name: "+cluster+"\n", "name: "+cluster+"\n    readonly: true\n", 1)
	options.Config, err = config.Parse("config.yaml", []byte(text))
	rig.Must(s.t, err)
	options.Clusters = []string{otherCluster}
}
