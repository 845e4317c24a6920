package ops

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/ops/journal"
)

// Job is a running job's handle on its journal and its pane. It is safe for
// concurrent use.
type Job struct {
	*Env
	run   *run
	scope string
}

// ID is the job's ID, which its marks and tags carry.
func (j *Job) ID() string { return j.run.id }

// Scope is a handle with facts, writes, steps and freezes of its own, for one
// part of a larger job, such as a pool in a fleet upgrade.
func (j *Job) Scope(name string) *Job {
	if j.scope != "" {
		name = j.scope + " " + name
	}
	return &Job{Env: j.Env, run: j.run, scope: name}
}

// ScopeAmong is Scope for one of so many parts, such as clusters. A sole part is the job itself.
func (j *Job) ScopeAmong(parts int, name string) *Job {
	if parts == 1 {
		return j
	}
	return j.Scope(name)
}

// within reports whether this handle is that scope or lies in it. All lie in the job's own, "".
func (j *Job) within(scope string) bool {
	return scope == "" || j.scope == scope || strings.HasPrefix(j.scope, scope+" ")
}

// Logf adds a line to the job's log.
func (j *Job) Logf(format string, args ...any) {
	// A journal that failed stays failed, and so stops the next write.
	_ = j.run.journal.Append(journal.Record{Scope: j.scope, Log: fmt.Sprintf(format, args...)})
	j.run.board.notify()
}

// Started is when the plan was confirmed.
func (j *Job) Started() time.Time {
	return journal.View(j.run.journal, func(h *journal.History) time.Time { return h.Started })
}

// Began is when this attempt began: the start, or the latest resume.
func (j *Job) Began() time.Time {
	j.run.board.mu.Lock()
	defer j.run.board.mu.Unlock()
	return j.run.board.began
}

// Cancelling reports whether a user has cancelled the job.
func (j *Job) Cancelling() bool {
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	return j.run.undoing
}

// Controls lists what users have asked of this scope with that verb, oldest first.
func (j *Job) Controls(verb Verb) []Control {
	first := 0
	if verb == VerbSkip {
		first, _ = lapsedSkipsFact.Get(j.run.root, "")
	}
	return journal.View(j.run.journal, func(h *journal.History) []Control {
		if verb == VerbBypass {
			first = h.ImportedControls // nobody here has confirmed those
		}
		return slices.DeleteFunc(slices.Clone(h.Controls[min(first, len(h.Controls)):]), func(c Control) bool { return c.Verb != verb || !j.within(c.Scope) })
	})
}

// Asked reports whether a user has sent that verb for that target.
func (j *Job) Asked(verb Verb, target string) bool {
	return slices.ContainsFunc(j.Controls(verb), func(c Control) bool { return c.Target == target })
}

// Woken is closed by the next control, end of a freeze or Wake. Take it before reading state.
func (j *Job) Woken() <-chan struct{} { return j.run.wake.next() }

// Wake closes the channels that Woken has given out.
func (j *Job) Wake() { j.run.wake.signal() }

// Token is n random lower-case letters and digits.
func Token(n int) string { return strings.ToLower(rand.Text()[:n]) }
