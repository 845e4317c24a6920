package describe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
	"github.com/fleettui/fleettui/ops"
)

// Entry is one line of a timeline. Its text is clean.
type Entry struct {
	Time    time.Time `json:"time"`
	Source  string    `json:"source"`
	Text    string    `json:"text"`
	Actor   string    `json:"actor"`
	Job     string    `json:"job,omitempty"`
	Warning bool      `json:"warning,omitempty"`
}

// The sources of entries.
const (
	fromHealth    = "health"
	fromScheduled = "scheduled-event"
	fromDetector  = "node-problem-detector"
	fromRepair    = "auto-repair"
	fromBootstrap = "bootstrap"
	fromAzure     = "azure"
	fromScaler    = "autoscaler"
	fromNode      = "node"
	fromEvent     = "event"
	fromJob       = "job"
	fromActivity  = "activity"
	fromChanges   = "changes"
)

// mostEntries bounds a timeline, which keeps its newest.
const mostEntries = 500

type timeline struct {
	Target
	history *History
	entries []Entry
}

// add names the entry's subject unless that is the target. An entry with no time has no place in a timeline.
func (l *timeline) add(subject string, e Entry) {
	if subject != l.Name() && subject != "" {
		e.Text = subject + ": " + e.Text
	}
	if !e.Time.IsZero() {
		e.Time, e.Text, e.Actor = e.Time.UTC(), model.Clean(e.Text), model.Clean(e.Actor)
		l.entries = append(l.entries, e)
	}
}

// buildTimeline returns the entries oldest first, and how many older ones it left out.
func buildTimeline(t Target, history *History, jobs ops.Listing, now time.Time) (entries []Entry, omitted int) {
	l := &timeline{Target: t, history: history, entries: []Entry{}}
	names := map[string]bool{}
	for _, m := range t.machines() {
		names[m.Name] = true
		l.addMachine(m, now)
	}
	for _, b := range t.backoffs(now) {
		l.add("", Entry{Time: b.cause.Since, Source: fromScaler, Text: b.cause.Text, Warning: true})
	}
	for _, event := range history.Events {
		if names[event.Node] || t.Pool == nil && t.Machine == nil {
			l.addEvent(event)
		}
	}
	for _, job := range jobs.Jobs {
		l.addJob(job)
	}
	l.addAzure(indexJobs(jobs, []*model.Cluster{t.Cluster}))
	slices.SortStableFunc(l.entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	omitted = max(len(l.entries)-mostEntries, 0)
	return l.entries[omitted:], omitted
}

func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// addMachine adds what the snapshot holds. Of a pool's or a cluster's machines, it leaves out what is routine.
func (l *timeline) addMachine(m *model.Machine, now time.Time) {
	alone := l.Machine != nil
	if alone && m.VM != nil {
		l.add(m.Name, Entry{Time: m.VM.Created, Source: fromAzure, Text: "the VM was created"})
	}
	if fault := cmp.Or(l.history.Faults[m.Key], cmp.Or(m.VM, &model.VM{}).Fault, cmp.Or(m.AKS, &model.AKSMachine{}).Fault); fault != nil {
		// A fault carries no time, so it goes with the start of the machine.
		entry := Entry{Time: m.Created, Source: fromAzure, Text: "provisioning failed: " + joined(": ", fault.Code, fault.Message), Warning: true}
		if c := cause.Bootstrap(fault, cause.Windows(m)); c != nil {
			entry.Source, entry.Text = fromBootstrap, c.Text
		}
		l.add(m.Name, entry)
	}
	for _, report := range m.Health {
		entry := Entry{Time: report.Time, Source: fromHealth, Text: joined(": ", report.Annotation, report.Reason), Warning: report.State != model.HealthAvailable}
		if report.State != "" {
			entry.Text = joined(": ", joined(" → ", report.Previous, report.State), report.Reason)
		} else if report.Context != "" {
			entry.Text += " (" + report.Context + ")"
		}
		if alone || entry.Warning || report.Previous == model.HealthUnavailable && now.Sub(report.Time) < Window {
			l.add(m.Name, entry)
		}
	}
	if m.Node == nil {
		return
	}
	if alone {
		l.add(m.Name, Entry{Time: m.Node.Created, Source: fromNode, Text: "the Node registered"})
	}
	for _, c := range m.Node.Conditions {
		bad := (c.Status == "True") != (c.Type == "Ready" || c.Type == model.ConditionNodeHealthy)
		if c.Type != "Ready" && c.Status == "Unknown" || !bad && (!alone || c.Type != "Ready") {
			continue
		}
		entry := Entry{Time: c.Since, Source: fromNode, Text: joined(": ", c.Type+"="+c.Status, cmp.Or(c.Message, c.Reason)), Warning: bad}
		if cause.IsScheduledEvent(c.Type) {
			entry.Source = fromScheduled
		} else if cause.Detected(c.Type) {
			entry.Source = fromDetector
		}
		l.add(m.Name, entry)
	}
}

// detectorEvents are the problems that node-problem-detector reports only as events.
var detectorEvents = []string{"EgressBlocked", "DNSProblem", "OOMKilling", "TaskHung", "KernelOops", "PLEGUnhealthy"}

func (l *timeline) addEvent(event model.Event) {
	entry := Entry{Time: event.Time, Source: fromEvent, Text: joined(": ", event.Reason, event.Message), Warning: event.Warning}
	switch {
	case cause.IsAutoRepair(event):
		entry.Source, entry.Actor = fromRepair, "AKS"
	case cause.IsScheduledEvent(event.Reason):
		entry.Source = fromScheduled
	case cause.Detected(event.Reason) || slices.Contains(detectorEvents, event.Reason):
		entry.Source = fromDetector
	}
	if event.Count > 1 {
		entry.Text += fmt.Sprintf(" (%d times)", event.Count)
	}
	l.add(event.Node, entry)
}

func inCluster(job ops.Status, cluster *model.Cluster) bool {
	return job.Plan != nil && slices.ContainsFunc(job.Plan.Clusters, func(ref model.ClusterRef) bool {
		return ref.ID.Is(cluster.ID) || ref.Context != "" && ref.Context == cluster.Context || ref.Name == cluster.Name
	})
}

func isTarget(planned ops.Target, m *model.Machine) bool {
	return planned.Name == m.Name || planned.Name == m.Cluster+"/"+m.Name || m.ID.Is(model.ID(planned.ID))
}

// targetsIn lists the target's machines that a job's plan names. One made after the job ended only has the same name.
func targetsIn(job ops.Status, t Target) (named []*model.Machine) {
	if !inCluster(job, t.Cluster) {
		return nil
	}
	planned := map[string]bool{}
	for _, target := range job.Plan.Targets {
		planned[target.Name], planned[strings.ToLower(target.ID)] = true, true
	}
	delete(planned, "")
	for _, m := range t.machines() {
		if (planned[m.Name] || planned[m.Cluster+"/"+m.Name] || planned[string(m.ID.Key())]) && (job.Owned || !m.Created.After(job.Changed)) {
			named = append(named, m)
		}
	}
	return named
}

func (l *timeline) addJob(job ops.Status) {
	if !inCluster(job, l.Cluster) {
		return
	}
	var lines []ops.LogLine
	if l.Machine != nil && (job.Owned || !l.Machine.Created.After(job.Changed)) {
		lines = slices.DeleteFunc(slices.Clone(job.Log), func(line ops.LogLine) bool { return line.Seq == 1 || !mentions(line.Text, l.Machine.Name) })
	}
	whole := l.Machine == nil && (l.Pool == nil || slices.Contains(job.Pools, l.Pool.String()))
	if !whole && len(lines) == 0 && len(targetsIn(job, l.Target)) == 0 {
		return
	}
	add := func(at time.Time, text string, warning bool) {
		l.add("", Entry{Time: at, Source: fromJob, Text: "job " + job.ID + " " + text, Actor: job.Operator, Job: job.ID, Warning: warning})
	}
	add(job.Started, "started: "+job.Title, false)
	for _, line := range lines {
		add(line.Time, "logged: "+line.Text, false)
	}
	if job.State != ops.StateRunning {
		add(job.Changed, joined(": ", string(job.State), job.Error), job.State == ops.StateFailed)
	}
}

// mentions reports whether a name is one of a text's words, so that web-1 is not found in web-10.
func mentions(text, name string) bool {
	return strings.Contains(text, name) && slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,:;()/", r) }), name)
}

func (l *timeline) addAzure(jobs jobIndex) {
	owners := indexOwners([]*model.Cluster{l.Cluster})
	byCorrelation := map[string]model.Activity{}
	for _, a := range slices.Backward(l.history.Activity) {
		if _, seen := byCorrelation[a.CorrelationID]; !seen && a.CorrelationID != "" {
			byCorrelation[a.CorrelationID] = a
		}
		o, ours := owners.of(a.Resource)
		if !ours || !l.concerns(o) || l.Machine != nil && o.kind == "pool" && a.Time.Before(l.Machine.Created) {
			continue
		}
		entry := Entry{Time: a.Time, Source: fromActivity, Text: joined(": ", operationWords(a), a.Status, a.Error), Actor: a.Caller, Job: jobs.of(a), Warning: a.Failed()}
		if a.Health != "" {
			entry.Source, entry.Text = fromHealth, a.Health
		}
		if entry.Job != "" {
			entry.Text += " (job " + entry.Job + ")"
		}
		l.add(o.name, entry)
	}
	for _, change := range l.history.Changes {
		o, _ := owners.of(change.Resource)
		properties := slices.DeleteFunc(slices.Clone(change.Properties), func(property string) bool {
			return strings.Contains(property, "rovisioningState") || o.kind == "cluster" && l.Pool != nil && !l.inPoolProfile(property)
		})
		if len(properties) > 0 || change.Type != "Update" && l.concerns(o) {
			a := byCorrelation[change.CorrelationID]
			l.add(o.name, Entry{
				Time: change.Time, Source: fromChanges, Text: joined(": ", strings.ToLower(change.Type), model.List(properties, 6)),
				Actor: cmp.Or(change.Actor, a.Caller), Job: jobs.of(a),
			})
		}
	}
}

var poolProfile = regexp.MustCompile(`^agentPoolProfiles\[["']?([^\]"']+)`)

// inPoolProfile reports whether a changed property of the cluster is the pool's, by its name or its present place in the list.
func (l *timeline) inPoolProfile(property string) bool {
	match := poolProfile.FindStringSubmatch(property)
	if match == nil || l.Cluster.AKS == nil {
		return false
	}
	at := slices.IndexFunc(l.Cluster.AKS.Pools, func(p model.AgentPool) bool { return p.Name == l.Pool.Name })
	return match[1] == l.Pool.Name || match[1] == fmt.Sprint(at)
}

// Words are the entry's text with its actor.
func (e Entry) Words() string {
	if e.Actor == "" {
		return e.Text
	}
	return e.Text + " [" + e.Actor + "]"
}
