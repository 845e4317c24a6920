// Package diagnose finds the problems in a snapshot, each with its remedy, and what limits the fleet's growth.
package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Severity says how soon a problem needs someone.
type Severity int

// The severities, worst first.
const (
	Critical Severity = iota
	Warning
	Notice
)

func (s Severity) String() string { return [...]string{"critical", "warning", "notice"}[s] }

// ProblemKind says what sort of thing has a problem.
type ProblemKind string

// The kinds of problem.
const (
	ProblemSource   ProblemKind = "source"   // Azure or a cluster cannot be read in full.
	ProblemSubnet   ProblemKind = "subnet"   // A subnet is full, or nearly so.
	ProblemPool     ProblemKind = "pool"     // Something is wrong with a whole pool, such as a failed operation or an autoscaler in back-off.
	ProblemMachine  ProblemKind = "machine"  // Machines are unwell, face harm that Azure has announced, or cannot be matched to their Nodes.
	ProblemQuota    ProblemKind = "quota"    // A vCPU quota is used up, or nearly so.
	ProblemOrphans  ProblemKind = "orphans"  // Resources belong to no machine, and can be swept.
	ProblemBudget   ProblemKind = "budget"   // A PDB would block a drain.
	ProblemJob      ProblemKind = "job"      // A job needs a person.
	ProblemMarks    ProblemKind = "marks"    // A job that is no longer running has left cordons or taints on Nodes.
	ProblemVersion  ProblemKind = "version"  // Support for a Kubernetes version is ending, or a pool lags its control plane.
	ProblemOutdated ProblemKind = "outdated" // A pool has machines that an upgrade would replace.
)

// Within a severity, likely causes come before their effects.
var problemOrder = []ProblemKind{
	ProblemSource, ProblemSubnet, ProblemPool, ProblemMachine, ProblemQuota, ProblemOrphans, ProblemBudget, ProblemJob, ProblemMarks, ProblemVersion, ProblemOutdated,
}

// ProblemKinds lists every kind of problem.
func ProblemKinds() []ProblemKind { return slices.Clone(problemOrder) }

// Action is what a remedy starts.
type Action string

// The actions. Those that change something are named as their commands are.
const (
	ActionInspect    Action = "inspect"  // show the problem's machine, pool or cluster; the fix lies outside fleettui
	ActionRefresh    Action = "refresh"  // read Azure again
	ActionCapacity   Action = "capacity" // show the capacity view
	ActionJobs       Action = "jobs"     // show the jobs view
	ActionDrain      Action = "drain"    // Machines
	ActionRestart    Action = "restart"  // Machines
	ActionReimage    Action = "reimage"  // Machines
	ActionRedeploy   Action = "redeploy" // Machines
	ActionReplace    Action = "replace"  // Machines
	ActionDelete     Action = "delete"   // Machines
	ActionCreate     Action = "create"   // Pool
	ActionRepair     Action = "repair"   // Pool
	ActionUpgrade    Action = "upgrade"  // Pool, or Clusters with Version
	ActionSweep      Action = "sweep"    // Kinds, in Clusters and Subnet
	ActionClearMarks Action = "uncordon" // Machines, with --abandoned
)

// Remedy is the next step for a problem. Its targets are named as requests name them.
type Remedy struct {
	Action   Action   `json:"action"`
	Text     string   `json:"text"` // in a few words
	Machines []string `json:"machines,omitempty"`
	Pool     string   `json:"pool,omitempty"`
	Clusters []string `json:"clusters,omitempty"`
	Version  string   `json:"version,omitempty"` // of Kubernetes
	Kinds    []string `json:"kinds,omitempty"`   // of orphan
	Subnet   string   `json:"subnet,omitempty"`
	Room     RoomKind `json:"-"` // the rows that ActionCapacity shows
}

// Problem is something wrong in the fleet.
type Problem struct {
	Key      string // the same for as long as the problem lasts
	Severity Severity
	Kind     ProblemKind
	Covers   []ProblemKind    // of the problems that it stands for too, since they have its cause
	Cluster  string           // "" if it is not one cluster's
	Pool     string           // the name within the cluster, or ""
	Pools    []model.PoolRef  // those that have its cause, which may be several
	Machines []*model.Machine // those that have it
	Subject  string           // what has it
	What     string           // what is wrong, in one line
	Cause    string           // the name of its cause, or ""
	Job      string           // the ID of the job that is blocked
	Subnet   model.ID         // that is short of addresses
	Since    time.Time        // zero if not known
	Due      time.Time        // when harm that is coming will come, if that is known
	Remedy   Remedy

	limit   string          // the subnet, quota or stock that it is about, or has run into
	orphans []*model.Orphan // those that it counts
}

// Problems lists what is wrong in a snapshot, worst first. Its text is clean.
func Problems(s *model.Snapshot) []*Problem {
	problems := slices.Concat(sourceProblems(s.Sources, ""), roomProblems(s), orphanProblems(s.Orphans))
	for _, cluster := range s.Clusters {
		problems = append(problems, sourceProblems(cluster.Sources, cluster.Name)...)
		problems = append(problems, budgetProblems(cluster)...)
		problems = append(problems, markProblems(s, cluster)...)
		problems = append(problems, VersionsOf(s, cluster).problems()...)
		for _, pool := range cluster.Pools {
			problems = append(problems, poolProblems(cluster, pool)...)
			problems = append(problems, backoffProblems(s, cluster, pool)...)
			problems = append(problems, machineProblems(s, pool)...)
			problems = append(problems, unmatchedProblems(s, pool)...)
		}
	}
	finish(problems)
	return worstFirst(withoutEchoes(merged(problems)))
}

// With adds newly made problems to a list from Problems, which it leaves as it is.
func With(problems, more []*Problem) []*Problem {
	if len(more) == 0 {
		return problems
	}
	finish(more)
	return worstFirst(slices.Concat(problems, more))
}

// finish makes the keys unique across kinds and clusters, and the text clean.
func finish(problems []*Problem) {
	for _, p := range problems {
		p.Key = string(p.Kind) + "/" + p.Cluster + "/" + p.Key
		p.Subject, p.What, p.Remedy.Text = model.Clean(p.Subject), model.Clean(p.What), model.Clean(p.Remedy.Text)
	}
}

func worstFirst(problems []*Problem) []*Problem {
	slices.SortFunc(problems, func(a, b *Problem) int {
		return cmp.Or(int(a.Severity-b.Severity), slices.Index(problemOrder, a.Kind)-slices.Index(problemOrder, b.Kind),
			len(b.Machines)-len(a.Machines), strings.Compare(a.Key, b.Key))
	})
	return problems
}

// sourceProblems has one problem for each state among Azure's sources, or one
// cluster's, since an expired login fails every feed at once.
func sourceProblems(sources []model.Source, cluster string) []*Problem {
	byState := map[model.SourceState][]model.Source{}
	for _, source := range sources {
		if source.Troubled() && (source.Context == "") == (cluster == "") {
			byState[source.State] = append(byState[source.State], source)
		}
	}
	var problems []*Problem
	for state, troubled := range byState {
		p := &Problem{
			Key: string(state), Severity: Warning, Kind: ProblemSource, Cluster: cluster, Subject: cmp.Or(cluster, "Azure"),
			Since: troubled[0].Updated, Remedy: Remedy{Action: ActionRefresh, Text: "try again"},
		}
		var feeds []string
		for _, source := range troubled {
			feeds = model.AppendNew(feeds, string(source.Feed))
			if source.Feed.Spec().ListsMachines && state != model.SourceThrottled && state != model.SourceStale && state != model.SourcePartial {
				p.Severity = Critical
			}
		}
		p.What = strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", state, model.List(feeds, 3), troubled[0].Error), ": ")
		if cluster != "" {
			p.Remedy = Remedy{Action: ActionInspect, Text: "see the cluster"}
		}
		problems = append(problems, p)
	}
	return problems
}

// nearlyFull is the share of a limit whose use is worth a warning.
const nearlyFull = 0.9

// SeeCapacity is the remedy that shows the subnets or the quotas, the tightest first.
func SeeCapacity(kind RoomKind) Remedy {
	return Remedy{Action: ActionCapacity, Text: "see capacity", Room: kind}
}

func roomProblems(s *model.Snapshot) []*Problem {
	var problems []*Problem
	for _, room := range Rooms(s) {
		if !room.NearlyFull() {
			continue
		}
		p := &Problem{Key: room.Key, Severity: Warning, Kind: ProblemSubnet, Subject: room.Name, Subnet: room.Subnet, limit: room.Key}
		p.Remedy = SeeCapacity(room.Kind)
		switch {
		case room.Kind == RoomQuota:
			p.Kind, p.What = ProblemQuota, fmt.Sprintf("%d of %d vCPUs in %s are in use", room.Used, room.Limit, room.Region)
		case room.Full():
			p.Severity, p.What = Critical, fmt.Sprintf("the subnet is full: no node fits, with %d of %d addresses in use", room.Used, room.Limit)
		default:
			p.What = fmt.Sprintf("the subnet is nearly full: room for %s", model.Count(room.Fits(), "more node"))
		}
		if len(room.Clusters) == 1 {
			p.Cluster = room.Clusters[0]
		}
		if room.Leaked > 0 {
			p.What += fmt.Sprintf("; leaked NICs hold %d", room.Leaked)
			p.Remedy = room.Sweep()
		} else if room.Unproven > 0 {
			p.What += fmt.Sprintf("; unattached NICs of unproven origin hold %d", room.Unproven)
		}
		problems = append(problems, p)
	}
	return problems
}

func orphanProblems(orphans []*model.Orphan) []*Problem {
	byKey := map[[2]string][]*model.Orphan{}
	for _, orphan := range orphans {
		if orphan.Verdict == model.VerdictOrphan {
			key := [2]string{orphan.Cluster, string(orphan.Kind)}
			byKey[key] = append(byKey[key], orphan)
		}
	}
	var problems []*Problem
	for key, group := range byKey {
		cluster, kind := key[0], key[1]
		p := &Problem{
			Key: kind, Severity: Warning, Kind: ProblemOrphans, Cluster: cluster, Subject: model.Count(len(group), "orphan "+model.OrphanKind(kind).Noun()),
			What: "left behind, and used by nothing", orphans: group,
			Remedy: Remedy{Action: ActionSweep, Text: "sweep", Clusters: model.AppendNew(nil, cluster), Kinds: []string{kind}},
		}
		addresses := 0
		for _, orphan := range group {
			addresses, p.Since = addresses+len(orphan.Addresses), model.Sooner(p.Since, orphan.Since)
		}
		if addresses > 0 {
			p.What = "left behind, holding " + model.Count(addresses, "address")
		}
		problems = append(problems, p)
	}
	return problems
}

func budgetProblems(cluster *model.Cluster) []*Problem {
	var problems []*Problem
	for _, budget := range cluster.Budgets {
		why := budget.Failure
		if why == "" && budget.Operator == nil && !budget.SelectsPrimary() && !budget.Stale && budget.Expected > 0 && budget.Desired >= budget.Expected {
			why = fmt.Sprintf("it needs %d healthy of %s", budget.Desired, model.Count(budget.Expected, "pod"))
		}
		if why != "" && budget.Allowed <= 0 {
			problems = append(problems, &Problem{
				Key: budget.Ref(), Severity: Warning, Kind: ProblemBudget, Cluster: cluster.Name, Subject: budget.Ref(),
				What:   "the PDB can never allow an eviction, so it will block drains: " + why,
				Remedy: Remedy{Action: ActionInspect, Text: "add a replica or relax the PDB"},
			})
		}
	}
	return problems
}

// markProblems finds the marks of jobs that hold no Lease. Without the Leases nothing is known.
func markProblems(s *model.Snapshot, cluster *model.Cluster) []*Problem {
	if cluster.Source(model.FeedRecords).State != model.SourceLive {
		return nil
	}
	byJob := map[string][]*model.Machine{}
	for _, pool := range cluster.Pools {
		for _, m := range ailing(pool) {
			for _, job := range m.Node.MarkingJobs() {
				byJob[job] = append(byJob[job], m)
			}
		}
	}
	maps.DeleteFunc(byJob, func(job string, _ []*model.Machine) bool {
		return slices.ContainsFunc(cluster.Leases, func(l model.Lease) bool { return l.Job == job && l.Live(s.Taken) })
	})
	var problems []*Problem
	for job, machines := range byJob {
		problem := &Problem{
			Key: job, Severity: Warning, Kind: ProblemMarks, Cluster: cluster.Name, Machines: machines, Subject: subjectOf(machines),
			What:   "job " + job + " left cordons or taints behind, and is not running",
			Remedy: Remedy{Action: ActionClearMarks, Text: "clear what it left", Machines: s.RequestNames(machines)},
		}
		if slices.Contains(cluster.Resumable, job) {
			problem.What, problem.Remedy = "job "+job+" stopped part-way, and anyone can take it over", Remedy{Action: ActionJobs, Text: "resume or cancel the job"}
		}
		problems = append(problems, problem)
	}
	return problems
}

// ailing are the pool's machines, unless none of them is ailing, unmatched or marked.
func ailing(p *model.Pool) []*model.Machine {
	if p.Healthy == len(p.Machines) {
		return nil
	}
	return p.Machines
}

func subjectOf(machines []*model.Machine) string {
	if len(machines) == 1 {
		return machines[0].Name
	}
	return model.Count(len(machines), "machine")
}
