package ui

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// look is a glyph with its colour. The glyph carries the meaning where colour cannot.
type look struct {
	glyph string
	role  themes.Role
}

func (l look) alone() draw.Line { return draw.Text(l.role, l.glyph) }

func (l look) with(text string) draw.Line { return draw.Text(l.role, l.glyph+" "+text) }

var (
	lookGood    = look{"●", themes.Good}
	lookComing  = look{"◌", themes.Busy}
	lookActive  = look{"◐", themes.Busy}
	lookIdle    = look{"○", themes.Muted}
	lookHeld    = look{"■", themes.Warning}
	lookWarning = look{"!", themes.Warning}
	lookBroken  = look{"✗", themes.Danger}
	lookUnknown = look{"?", themes.Muted}
)

type phaseLook struct {
	phase model.Phase
	words string
	look
}

// phaseLooks is in the order of the header.
var phaseLooks = []phaseLook{
	{model.PhaseRunning, "running", lookGood},
	{model.PhaseNotReady, "not ready", look{"!", themes.Danger}},
	{model.PhaseFailed, "failed", look{"▲", themes.Danger}},
	{model.PhaseNoNode, "no node", lookBroken},
	{model.PhaseNoVM, "no VM", look{"ø", themes.Danger}},
	{model.PhaseDraining, "draining", look{"◐", themes.Warning}},
	{model.PhaseCreating, "creating", look{"○", themes.Busy}},
	{model.PhaseJoining, "joining", lookComing},
	{model.PhaseDeleting, "deleting", look{"▼", themes.Warning}},
	{model.PhaseStopped, "stopped", look{"■", themes.Muted}},
	{model.PhaseUnknown, "unknown", lookUnknown},
}

func lookOfPhase(phase model.Phase) look {
	if at := slices.IndexFunc(phaseLooks, func(l phaseLook) bool { return l.phase == phase }); at >= 0 {
		return phaseLooks[at].look
	}
	return lookUnknown
}

var stepLooks = map[ops.StepState]look{
	ops.StepPending: lookIdle, ops.StepActive: lookActive, ops.StepBlocked: lookWarning,
	ops.StepDone: lookGood, ops.StepFailed: lookBroken, ops.StepSkipped: {"-", themes.Muted},
}

var jobLooks = map[ops.State]look{
	ops.StateRunning: lookActive, ops.StatePaused: lookHeld, ops.StateInterrupted: lookWarning,
	ops.StateSucceeded: {"✓", themes.Good}, ops.StateFailed: lookBroken, ops.StateCancelled: {"-", themes.Muted},
}

var verdictLooks = map[model.Verdict]look{
	model.VerdictOrphan: {"✗", themes.Warning}, model.VerdictWaiting: lookComing,
	model.VerdictProtected: {"■", themes.Good}, model.VerdictUnknown: lookUnknown,
}

var toneRoles = map[ops.Tone]themes.Role{
	ops.ToneHeading: themes.Heading, ops.ToneMuted: themes.Muted, ops.ToneWarning: themes.Warning, ops.ToneDanger: themes.Danger,
}

func sourceRole(state model.SourceState) themes.Role {
	switch state {
	case model.SourceLive:
		return themes.Good
	case model.SourceSyncing:
		return themes.Busy
	case model.SourcePartial, model.SourceThrottled:
		return themes.Warning
	}
	return themes.Danger
}

var severityLooks = map[diagnose.Severity]look{diagnose.Critical: lookBroken, diagnose.Warning: lookWarning, diagnose.Notice: {"·", themes.Muted}}
