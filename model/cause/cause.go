// Package cause says why a machine or a pool is unwell, and what harm is on its way.
//
// Each cause is a pure function of Evidence, and matches only what a source has stated.
// Where none matches there is no cause: nothing here guesses.
package cause

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Evidence is what is known at one moment. History is read on demand, so any of it may be missing.
type Evidence struct {
	Now     time.Time
	Cluster *model.Cluster
	Pool    *model.Pool    // nil for a cluster
	Machine *model.Machine // nil for a pool or a cluster

	Fault    *model.Fault     // from the VM's instance view
	Events   []model.Event    // of the machine's Node, oldest first
	Activity []model.Activity // of any resource, newest first
}

// Fix is what mends a machine. Package diagnose turns it into a job that the machine's pool allows.
type Fix string

// The fixes.
const (
	FixNone     Fix = "" // it lies outside fleettui, or someone else is at it; Advice says which
	FixDrain    Fix = "drain"
	FixRestart  Fix = "restart"
	FixReimage  Fix = "reimage"
	FixRedeploy Fix = "redeploy"
	FixReplace  Fix = "replace"
)

// Cause is one finding.
type Cause struct {
	// Name is the same for all that have this cause, such as host-failed or bootstrap-50.
	Name   string
	Text   string // one sentence, without its full stop
	Advice string // what else to do or to know, likewise
	Fix    Fix
	Since  time.Time // zero if not known

	// Lacks is the class of Azure's refusal, such as of quota, addresses or stock, and Error has its words in full.
	Lacks model.FaultClass
	Error string

	// Coming marks harm that has not happened yet. Due is when it will, if that is known.
	Coming bool
	Due    time.Time
	// Restates marks a cause that says no more than the machine's phase and Ailment do.
	Restates bool
}

type rule func(Evidence) *Cause

// machineRules are tried in order: what explains the others comes first.
var machineRules = []rule{
	clusterStopped, poolStopped, preempted, stoppedByCaller, stoppedByReport, deletedByCaller, scaledDown,
	bootstrapFailed, provisioningFailed, platformFault, eventUnderWay, restartedByCaller, nodeProblem,
	kubeletReport, reimagedByUpgrade, unavailable, autoRepairOnly, Coming, pressure,
}

// Of is the cause of what ails the evidence's machine, else the harm that is coming to it, else nil.
func Of(e Evidence) *Cause {
	for _, match := range machineRules {
		if c := match(e); c != nil {
			return withAutoRepair(e, c)
		}
	}
	return nil
}

// Clock writes a moment for a sentence: "at 02:14 UTC", with the date if that is not today's.
func Clock(moment, now time.Time) string {
	switch moment = moment.UTC(); {
	case moment.IsZero():
		return "at an unknown time"
	case moment.Format(time.DateOnly) == now.UTC().Format(time.DateOnly):
		return moment.Format("at 15:04 UTC")
	}
	return moment.Format("on 2 Jan at 15:04 UTC")
}

func (e Evidence) at(moment time.Time) string { return Clock(moment, e.Now) }

// down reports whether the machine should be serving and is not.
func (e Evidence) down() bool {
	m := e.Machine
	return m.Phase.Ailing() || m.Phase == model.PhaseStopped
}

func (e Evidence) condition(name string) model.Condition {
	if e.Machine.Node == nil {
		return model.Condition{}
	}
	return e.Machine.Node.Condition(name)
}

// lead is how long before a Node went down something may have happened and still explain it.
const lead = 30 * time.Minute

// explains reports whether a moment fits the present outage. A Node that was Ready long after it has outlived it.
func (e Evidence) explains(moment time.Time) bool {
	return !moment.IsZero() && !moment.Before(e.Machine.Created) && !moment.Before(e.condition("Ready").Since.Add(-lead))
}

// annotation is Resource Health's latest annotation, if its name starts with one of the names. Live names may have suffixes.
func (e Evidence) annotation(names ...string) (report model.HealthReport, name string) {
	for _, report := range slices.Backward(e.Machine.Health) {
		if report.Annotation == "" {
			continue
		}
		short := strings.TrimPrefix(strings.ToLower(report.Annotation), "virtualmachine")
		if at := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(short, strings.ToLower(name)) }); at >= 0 {
			return report, names[at]
		}
		break
	}
	return model.HealthReport{}, ""
}

// lastWrite is the latest operation on a resource that has one of the verbs and did not fail.
func (e Evidence) lastWrite(id model.ID, verbs ...string) (model.Activity, bool) {
	at := slices.IndexFunc(e.Activity, func(a model.Activity) bool {
		return id.Is(a.Resource) && !a.Failed() && slices.Contains(verbs, a.Verb())
	})
	if at < 0 {
		return model.Activity{}, false
	}
	return e.Activity[at], true
}

func caller(a model.Activity) string { return cmp.Or(a.Caller, "An unnamed caller") }

// quoting adds a source's own words, cut to fit a sentence.
func quoting(text, words string) string {
	const limit = 200
	runes := []rune(strings.TrimRight(strings.TrimSpace(model.Clean(words)), "."))
	switch {
	case len(runes) == 0:
		return text
	case len(runes) > limit:
		runes = append(runes[:limit], '…')
	}
	return text + ": " + string(runes)
}
