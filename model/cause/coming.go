package cause

import (
	"regexp"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// scheduledConditions are the Node conditions that carry Azure's scheduled events, with the type that each implies.
var scheduledConditions = []struct{ condition, implies string }{
	{"PreemptionScheduled", ""}, // it may be only advice, which the message tells
	{"VMEventScheduled", ""},
	{"PreemptScheduled", "preempt"}, {"TerminateScheduled", "terminate"}, {"RedeployScheduled", "redeploy"}, {"RebootScheduled", "reboot"}, {"FreezeScheduled", "freeze"},
}

// IsScheduledEvent reports whether a condition's type, or an event's reason, is that of a scheduled event.
func IsScheduledEvent(name string) bool {
	for _, s := range scheduledConditions {
		if s.condition == name {
			return true
		}
	}
	return false
}

// A freeze pauses the VM for seconds, which is no harm to drain for.
var scheduledHarms = map[string]finding{
	"reboot":    {"reboot", "reboot it", FixDrain, "AKS does not drain for a reboot; uncordon it afterwards"},
	"redeploy":  {"redeploy", "move it to another host", FixDrain, "its temporary disk will be lost; uncordon it afterwards"},
	"terminate": {"terminate", "delete it", FixDrain, ""},
	"preempt":   {"spot-eviction", "evict this spot VM", FixDrain, ""},
}

var (
	scheduledMessage = regexp.MustCompile(`(?i)\b(Freeze|Reboot|Redeploy|Terminate|Preempt) ?(Scheduled|Started)\b`)
	messageTime      = regexp.MustCompile(`\d{1,2} \w{3} \d{4} \d\d:\d\d:\d\d (?:GMT|UTC)|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)`)
)

// timeIn is the first time in a message that lies after a moment, or zero.
func timeIn(message string, after time.Time) time.Time {
	for _, text := range messageTime.FindAllString(message, -1) {
		for _, layout := range []string{"2 Jan 2006 15:04:05 MST", time.RFC3339} {
			if at, err := time.Parse(layout, text); err == nil && at.After(after) {
				return at.UTC()
			}
		}
	}
	return time.Time{}
}

type scheduledEvent struct {
	finding
	started    bool
	since, due time.Time
}

// scheduled is the harmful event that the Node's conditions announce, if there is one.
func (e Evidence) scheduled() (scheduledEvent, bool) {
	for _, s := range scheduledConditions {
		c := e.condition(s.condition)
		if c.Status != "True" {
			continue
		}
		kind, started := s.implies, false
		if match := scheduledMessage.FindStringSubmatch(c.Message + " " + c.Reason); match != nil {
			kind, started = strings.ToLower(match[1]), strings.EqualFold(match[2], "Started")
		}
		if harm, harmful := scheduledHarms[kind]; harmful {
			return scheduledEvent{harm, started, c.Since, timeIn(c.Message, time.Time{})}, true
		}
	}
	return scheduledEvent{}, false
}

// eventUnderWay explains a Node that went down at the time of its scheduled event.
func eventUnderWay(e Evidence) *Cause {
	event, found := e.scheduled()
	if !found || !e.down() || !event.started && (event.due.IsZero() || event.due.After(e.Now) || !e.explains(event.due)) {
		return nil
	}
	return &Cause{Name: event.name + "-begun", Text: "Azure has begun to " + event.text + ", as it had scheduled", Fix: FixReplace, Since: event.since}
}

// degradedFor is how long a warning about a host stands. Azure aims to give a week's notice.
const degradedFor = 14 * 24 * time.Hour

// Coming is the harm that Azure has announced for a machine that is still up, or nil.
func Coming(e Evidence) *Cause {
	if e.down() || e.Machine.Phase == model.PhaseDeleting {
		return nil
	}
	if event, found := e.scheduled(); found {
		c := &Cause{Name: event.name + "-scheduled", Text: "Azure will " + event.text, Fix: event.fix, Advice: event.advice, Since: event.since, Coming: true, Due: event.due}
		switch {
		case event.started:
			c.Text = "Azure has begun to " + event.text
		case event.due.IsZero():
			c.Text += ", and has given no time"
		case event.due.Before(e.Now):
			c.Text = "Azure was due to " + event.text + " " + e.at(event.due)
		default:
			c.Text += " " + e.at(event.due)
		}
		return c
	}
	report, name := e.annotation("PossiblyDegradedDueToHardwareFailure", "MigrationScheduledForDegradedHardware", "ScheduledForServiceHealing")
	if name != "" && (report.Time.IsZero() || e.Now.Sub(report.Time) < degradedFor) {
		return &Cause{
			Name: "host-degraded", Text: "Azure found its host degraded " + e.at(report.Time) + ", and will move it", Fix: FixRedeploy,
			Since: report.Time, Coming: true, Due: timeIn(report.Reason, report.Time),
		}
	}
	for _, conditionType := range []string{"PreemptionScheduled", "VMEventScheduled"} {
		if c := e.condition(conditionType); c.Status == "True" && strings.Contains(c.Message, "SpotRebalanceRecommendation") {
			return &Cause{Name: "spot-at-risk", Text: "Azure advises that this spot VM may soon be evicted", Fix: FixReplace, Since: c.Since, Coming: true}
		}
	}
	return nil
}
