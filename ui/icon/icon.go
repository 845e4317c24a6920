// Package icon gives each state of a machine, a job or a source its glyph and colour.
package icon

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Icon is a glyph with its colour. The glyph carries the meaning where colour cannot.
type Icon struct {
	Glyph string
	Role  themes.Role
}

// Alone is the glyph by itself.
func (i Icon) Alone() draw.Line { return draw.Text(i.Role, i.Glyph) }

// Means is the glyph before its meaning, for a legend.
func (i Icon) Means(words string) draw.Line { return i.Alone().Add(themes.Muted, " "+words) }

// With is the glyph before text, both in its colour.
func (i Icon) With(text string) draw.Line { return draw.Text(i.Role, i.Glyph+" "+text) }

// The icons that several kinds of state share.
var (
	Good     = Icon{"●", themes.Good}
	Pending  = Icon{"◌", themes.Busy}
	Active   = Icon{"◐", themes.Busy}
	Idle     = Icon{"○", themes.Muted}
	Held     = Icon{"■", themes.Warning}
	Warning  = Icon{"!", themes.Warning}
	Broken   = Icon{"✗", themes.Danger}
	Outdated = Icon{"↑", themes.Warning}
	Unknown  = Icon{"?", themes.Muted}
)

// Phase is a machine's phase with its icon, and its words in the header and the map's legend.
type Phase struct {
	Phase model.Phase
	Words string
	Icon
}

// Phases is in the order of the header.
var Phases = []Phase{
	{model.PhaseRunning, "running", Good},
	{model.PhaseNotReady, "not ready", Icon{"!", themes.Danger}},
	{model.PhaseFailed, "failed", Icon{"▲", themes.Danger}},
	{model.PhaseNoNode, "no node", Broken},
	{model.PhaseNoVM, "no VM", Icon{"ø", themes.Danger}},
	{model.PhaseDraining, "draining", Icon{"◐", themes.Warning}},
	{model.PhaseCreating, "creating", Icon{"○", themes.Busy}},
	{model.PhaseJoining, "joining", Pending},
	{model.PhaseDeleting, "deleting", Icon{"▼", themes.Warning}},
	{model.PhaseStopped, "stopped", Icon{"■", themes.Muted}},
	{model.PhaseUnknown, "unknown", Unknown},
}

func OfPhase(phase model.Phase) Icon {
	if at := slices.IndexFunc(Phases, func(l Phase) bool { return l.Phase == phase }); at >= 0 {
		return Phases[at].Icon
	}
	return Unknown
}

// Severities has an icon for each severity of a problem.
var Severities = [...]Icon{diagnose.Critical: Broken, diagnose.Warning: Warning, diagnose.Notice: {"·", themes.Muted}}

// Verdicts has an icon for each verdict on an orphan.
var Verdicts = map[model.Verdict]Icon{
	model.VerdictOrphan: {"✗", themes.Warning}, model.VerdictWaiting: Pending, model.VerdictProtected: {"■", themes.Good}, model.VerdictUnknown: Unknown,
}

// Steps has an icon for each state of a job's step.
var Steps = map[ops.StepState]Icon{
	ops.StepPending: Idle, ops.StepActive: Active, ops.StepBlocked: Warning,
	ops.StepDone: Good, ops.StepFailed: Broken, ops.StepSkipped: {"-", themes.Muted},
}

// JobState is one of present's words for a job, behind its icon.
func JobState(word string) draw.Line { return Jobs[ops.State(word)].With(word) }

// Jobs has an icon for each state, and for each of present's other words for a job.
var Jobs = map[ops.State]Icon{
	present.Frozen: Held, present.Undoing: Active, present.Blocked: Warning, present.Unreadable: Broken, present.PartlyDone: Warning,
	ops.StateRunning: Active, ops.StatePaused: Held, ops.StateInterrupted: Warning,
	ops.StateSucceeded: {"✓", themes.Good}, ops.StateFailed: Broken, ops.StateCancelled: {"-", themes.Muted},
}

func SourceRole(state model.SourceState) themes.Role {
	switch state {
	case model.SourceLive:
		return themes.Good
	case model.SourceSyncing:
		return themes.Busy
	case model.SourcePartial, model.SourceThrottled, model.SourceStale, model.SourceCached:
		return themes.Warning
	}
	return themes.Danger
}

// ErrorLines shows each line of an error as broken.
func ErrorLines(err error) []draw.Line {
	var lines []draw.Line
	for text := range strings.Lines(err.Error()) {
		lines = append(lines, Broken.With(strings.TrimSpace(text)))
	}
	return lines
}

// fresh is the age that a watch reaches between two probes. Counting up to it would keep a still screen drawing.
const fresh = 5 * time.Second

// SourceState is a source's name, state and age.
func SourceState(name string, state model.SourceState, updated, now time.Time) draw.Line {
	line := draw.Plain(name).Elide(24).Gap(1).Add(SourceRole(state), string(state))
	switch age := now.Sub(updated); {
	case updated.IsZero():
		return line
	case state == model.SourceLive && age < fresh:
		return line.Add(themes.Muted, " <"+model.Short(fresh))
	default:
		return line.Add(themes.Muted, " "+model.Short(age))
	}
}
