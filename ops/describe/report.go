package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
)

// Report is the story of a target. Its text is clean.
type Report struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Cluster string `json:"cluster"`
	Pool    string `json:"pool,omitempty"`
	State   string `json:"state"` // a machine's phase, or how many machines are ready

	Cause *Finding `json:"cause"` // nil where no source gives one
	// Others are the further causes among a pool's or a cluster's machines.
	Others []*Finding `json:"otherCauses,omitempty"`
	// Unexplained says what is wrong that no source explains, with what can be done all the same.
	Unexplained *Finding `json:"unexplained,omitempty"`

	Timeline []Entry  `json:"timeline"`
	Omitted  int      `json:"omitted,omitempty"` // older entries
	Pods     []Pod    `json:"pods,omitempty"`
	Sources  []Source `json:"sources"`
}

// Finding is a cause and its remedy, in a sentence each.
type Finding struct {
	Text     string           `json:"text"`
	Remedy   string           `json:"remedy"`
	Name     string           `json:"name,omitempty"`
	Due      time.Time        `json:"due,omitzero"`
	Machines []string         `json:"machines,omitempty"`
	Job      *diagnose.Remedy `json:"-"` // nil if no job mends it
}

// Pod is a pod that fleettui has seen on a machine.
type Pod struct {
	Name    string `json:"name"` // namespace/name
	State   string `json:"state"`
	Present bool   `json:"present"`
}

// Source says how one source fared.
type Source struct {
	Name  string            `json:"name"`
	State model.SourceState `json:"state"`
	Error string            `json:"error"`
}

// Unread lists the sources that were not read in full.
func (r *Report) Unread() []Source {
	return slices.DeleteFunc(slices.Clone(r.Sources), func(s Source) bool { return s.State == model.SourceLive })
}

// First is the finding that a page opens with, or nil if nothing is wrong.
func (r *Report) First() *Finding { return cmp.Or(r.Cause, r.Unexplained) }

// Build tells a target's story. A nil history is one that is still being read.
func Build(fleet *model.Snapshot, t Target, history *History, jobs ops.Listing, now time.Time) *Report {
	if history == nil {
		history = &History{Sources: []model.Source{{Feed: "activity", State: model.SourceSyncing}}}
	}
	r := &Report{Name: model.Clean(t.Name()), Kind: t.Kind(), Cluster: model.Clean(t.Cluster.Name), State: t.state(), Sources: sourcesOf(fleet, t, history)}
	if t.Pool != nil {
		r.Pool = model.Clean(t.Pool.Name)
	}
	r.explain(fleet, t, history, now)
	r.Timeline, r.Omitted = buildTimeline(t, history, jobs, now)
	if t.Machine != nil {
		r.Pods = podsOf(t, history, jobs)
	}
	return r
}

func (t Target) state() string {
	if t.Machine != nil {
		return string(t.Machine.Phase)
	}
	counts := map[model.Phase]int{}
	for _, m := range t.machines() {
		counts[m.Phase]++
	}
	var parts []string
	for _, phase := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[phase], " ", phase))
	}
	return cmp.Or(strings.Join(parts, ", "), "no machine seen")
}

// shared is a cause with the machines of one pool that have it.
type shared struct {
	cause    *cause.Cause
	pool     *model.Pool
	machines []*model.Machine
}

func (r *Report) explain(fleet *model.Snapshot, t Target, history *History, now time.Time) {
	evidence := cause.Evidence{Now: now, Cluster: t.Cluster, Pool: t.Pool, Activity: history.Activity}
	var findings []*Finding
	if c := cause.OfGroup(evidence); c != nil && t.Machine == nil {
		findings = append(findings, &Finding{Name: c.Name, Text: sentence(c.Text), Remedy: sentence(c.Advice)})
	}
	findings = append(findings, backoffFindings(fleet, t, now)...)
	events := map[string][]model.Event{}
	for _, event := range history.Events {
		events[event.Node] = append(events[event.Node], event)
	}
	var groups []*shared
	var unexplained *shared
	for _, m := range t.machines() {
		evidence.Machine, evidence.Pool, evidence.Fault, evidence.Events = m, fleet.PoolOf(m), history.Faults[m.Key], events[m.Name]
		switch c := cause.Of(evidence); {
		case c == nil && (m.Phase.Ailing() || m.Phase == model.PhaseStopped):
			unexplained = cmp.Or(unexplained, &shared{pool: evidence.Pool})
			unexplained.machines = append(unexplained.machines, m)
		case c != nil && (len(findings) == 0 || findings[0].Name != c.Name):
			at := slices.IndexFunc(groups, func(g *shared) bool { return g.pool == evidence.Pool && g.cause.Name == c.Name })
			if at < 0 {
				at, groups = len(groups), append(groups, &shared{cause: c, pool: evidence.Pool})
			} else if due := groups[at].cause.Due; !model.Sooner(due, c.Due).Equal(due) {
				groups[at].cause = c
			}
			groups[at].machines = append(groups[at].machines, m)
		}
	}
	// Harm done comes before harm to come, and then that which more machines have.
	slices.SortStableFunc(groups, func(a, b *shared) int { return len(b.machines) - len(a.machines) })
	for _, coming := range []bool{false, true} {
		for _, g := range groups {
			if g.cause.Coming == coming {
				findings = append(findings, g.finding(fleet, t))
			}
		}
	}
	if len(findings) > 0 {
		r.Cause, r.Others = findings[0], findings[1:]
	}
	if unexplained != nil {
		r.Unexplained = unexplained.finding(fleet, t)
	}
}

// backoffs are a pool's or a cluster's pools that the autoscaler has given up on.
func (t Target) backoffs(now time.Time) (found []shared) {
	for _, pool := range t.Cluster.Pools {
		if c := cause.OfBackoff(t.Cluster, pool, now); c != nil && t.Machine == nil && (t.Pool == nil || t.Pool == pool) {
			found = append(found, shared{cause: c, pool: pool})
		}
	}
	return found
}

func backoffFindings(fleet *model.Snapshot, t Target, now time.Time) (findings []*Finding) {
	for _, b := range t.backoffs(now) {
		c, pool := b.cause, b.pool
		f := &Finding{Name: c.Name, Text: sentence(c.Text), Remedy: sentence(c.Advice)}
		if remedy := diagnose.BackoffRemedy(fleet, pool, c); remedy.Action != diagnose.ActionInspect {
			f.Job = &remedy
		}
		findings = append(findings, f)
	}
	return findings
}

func (g *shared) finding(fleet *model.Snapshot, t Target) *Finding {
	f := &Finding{Machines: model.Map(g.machines, func(m *model.Machine) string { return model.Clean(m.Name) })}
	var advice string
	if c := g.cause; c != nil {
		f.Name, f.Text, f.Due, advice = model.Clean(c.Name), c.Text, c.Due, c.Advice
	} else if t.Machine != nil {
		what, _ := t.Machine.Ailment()
		f.Text = "No source gives a cause. What is known: " + cmp.Or(what, "the VM is stopped")
	} else {
		f.Text = "No source says why"
	}
	if f.Text = sentence(f.Text); t.Machine == nil {
		f.Text = model.List(f.Machines, 2) + ": " + f.Text
	}
	if g.pool == nil || g.cause == nil && t.Machine == nil {
		f.Remedy = sentence(cmp.Or(advice, "describe each machine to see what can be done"))
		return f
	}
	remedy := diagnose.RemedyFor(fleet, g.pool, g.machines, g.cause)
	if remedy.Action == diagnose.ActionInspect {
		f.Remedy = sentence(joined("; ", slices.Compact([]string{remedy.Text, advice})...))
		return f
	}
	arguments := remedy.Machines
	if remedy.Action == diagnose.ActionRepair {
		arguments = []string{remedy.Pool}
	}
	f.Job = &remedy
	words, flag, _ := strings.Cut(remedy.Text, ", with ") // a consent that the pool's state calls for
	arguments = model.AppendNew(slices.Clone(arguments), flag)
	f.Remedy = sentence(joined("; ", words+" with `"+ops.CommandLine(append([]string{string(remedy.Action)}, arguments...))+"`", advice))
	return f
}

// sentence ends a text with a full stop. Only a plain first word gets a capital, since a name or an address must keep its spelling.
func sentence(text string) string {
	text = strings.TrimRight(model.Clean(text), ".") + "."
	if first, _, _ := strings.Cut(text, " "); strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" && first != "containerd" {
		return capitalized(text)
	}
	return text
}

func capitalized(word string) string {
	return strings.ToUpper(word[:min(len(word), 1)]) + word[min(len(word), 1):]
}

// Needed are the sources on which a target's state rests.
func Needed(sources []model.Source, t Target) []model.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s model.Source) bool {
		return s.Context != "" && s.Context != t.Cluster.Context || !s.Feed.Spec().ListsMachines
	})
}

func sourcesOf(fleet *model.Snapshot, t Target, history *History) []Source {
	health := slices.DeleteFunc(slices.Clone(fleet.Details), func(s model.Source) bool { return s.Feed != model.FeedHealth })
	if t.Machine == nil {
		health = append(health, fleet.AutoscalerTrouble(t.Cluster, fleet.Taken)...)
	}
	sources := model.Map(slices.Concat(Needed(fleet.Sources, t), health, history.Sources), func(s model.Source) Source {
		return Source{model.Clean(s.Name()), s.State, model.Clean(s.Error)}
	})
	const off model.SourceState = "off"
	if fleet.NoAzure {
		sources = append(sources, Source{"azure", off, "--no-azure leaves out health, the Activity Log and change history"})
	}
	if t.Cluster.Context == "" {
		sources = append(sources, Source{"kubernetes", off, "no kubeconfig context leads to the cluster, so its Nodes, events and pods are not read"})
	}
	return sources
}

// podsOf lists the pods on a machine, then those that an earlier read or one of our jobs' plans found there.
func podsOf(t Target, history *History, jobs ops.Listing) (pods []Pod) {
	add := func(ref, state string, present bool) {
		if ref = model.Clean(ref); !slices.ContainsFunc(pods, func(p Pod) bool { return p.Name == ref }) {
			pods = append(pods, Pod{ref, model.Clean(state), present})
		}
	}
	for _, pod := range history.Pods {
		if pod.Terminating() {
			add(pod.Ref(), "Terminating", true)
		} else {
			add(pod.Ref(), pod.Phase, true)
		}
	}
	for _, job := range jobs.Jobs {
		if len(targetsIn(job, t)) == 0 {
			continue
		}
		for _, planned := range job.Plan.Targets {
			for _, detail := range planned.Details {
				// A drain's verdict on a pod reads "namespace/name: verdict".
				if ref, _, found := strings.Cut(detail, ": "); found && isTarget(planned, t.Machine) && strings.Count(ref, "/") == 1 && !strings.Contains(ref, " ") {
					add(ref, "there before job "+job.ID, false)
				}
			}
		}
	}
	for _, ref := range history.Earlier {
		add(ref, "seen there earlier", false)
	}
	return pods
}
