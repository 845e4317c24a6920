package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// describe fills in what the plan shows and what the user must confirm.
func describe(p *ops.Plan, s spec, c choice) {
	p.Deletes, p.Summary = len(c.taken), "Nothing is known to be an orphan."
	switch {
	case len(c.taken) > 0:
		p.Summary = "Delete " + countKinds(s.Targets) + freeing(s.Targets, ", freeing ") + "."
	case len(c.barred) > 0:
		p.Summary = "None of the " + model.Count(len(c.barred), "orphan") + " can be deleted."
	}
	if len(c.taken) > 0 || p.Standing {
		p.Irreversible = append(p.Irreversible, "A deleted resource cannot be brought back.")
		p.Notef("Each target and its claims are read again just before its delete, and it is skipped if anything has changed.")
	}
	p.Bound("minimum age", model.Short(s.MinAge))
	if s.MaxDelete > 0 {
		p.Bound("most deletes in a pass", strconv.Itoa(s.MaxDelete))
	}
	if p.Standing {
		p.Bound("every", model.Short(s.Every))
		p.Notef("Until the job is cancelled, later passes delete proven orphans without asking.")
	}

	unproven := 0
	for _, f := range c.taken {
		line := ops.Target{Name: f.Name, ID: string(f.ID), Group: "orphan", Action: "delete " + f.Kind.Noun() + ": " + f.Reason}
		if f.Unproven {
			line.Group = "unproven, picked by hand"
			unproven++
		}
		line.Action += "; " + model.Short(time.Since(f.Since)) + " old"
		if len(f.Addresses) > 0 {
			line.Action += "; holds " + model.List(f.Addresses, 2)
		}
		p.Targets = append(p.Targets, line)
	}
	if unproven > 0 {
		p.Consents = append(p.Consents, ops.Consent{
			Prompt: "Nothing proves who made " + model.Count(unproven, "target") + " that you picked. Something else may need them.",
			Word:   "unproven",
		})
	}
	for _, site := range s.Sites {
		describeSite(p, s, site)
	}
	for _, f := range c.barred {
		p.Left = append(p.Left, ops.Target{Name: f.Name, ID: string(f.ID), Group: "orphan, but barred", Action: f.Kind.Noun() + ": " + f.Barred})
	}
	for _, f := range c.left {
		p.Left = append(p.Left, ops.Target{Name: f.Name, ID: string(f.ID), Group: string(f.Verdict), Action: f.Kind.Noun() + ": " + f.Reason})
	}
}

// pointToHolders explains an empty sweep of parts that the orphans view does list: those that a VM with no Node still holds.
func pointToHolders(p *ops.Plan, snapshot *model.Snapshot, s scope) {
	if p.Deletes > 0 || s.covers(model.OrphanVM) || !slices.ContainsFunc([]model.OrphanKind{model.OrphanNIC, model.OrphanDisk, model.OrphanIP}, s.covers) {
		return
	}
	var holders []string
	for _, site := range s.Sites {
		for _, m := range snapshot.Cluster(site.Cluster.Name).Machines {
			if m.Phase == model.PhaseNoNode && m.ID.Type() == model.TypeVM {
				holders = append(holders, m.Name)
			}
		}
	}
	if len(holders) > 0 {
		p.Summary += " What a VM with no Node holds goes only with that VM (" + model.List(holders, 2) + "); to take both, sweep with --kinds vm,nic,disk,ip."
	}
}

func describeSite(p *ops.Plan, s spec, site orphan.Site) {
	targets := slices.DeleteFunc(slices.Clone(s.Targets), func(t target) bool { return t.Cluster != site.Cluster.Name })
	if len(targets) == 0 && (!p.Standing || site.ReadOnly || site.Cluster.Context == "") {
		return
	}
	p.AddCluster(site.Cluster)
	if len(targets) > 0 {
		p.Work = append(p.Work, ops.Work{Where: site.Cluster.Name, What: "delete " + countKinds(targets) + ": " + model.List(model.Map(targets, func(t target) string { return t.Name }), 3)})
	}
	if s.covers(model.OrphanVM) && s.MaxDelete == 0 {
		p.Bound("most VMs of "+site.Cluster.Name, strconv.Itoa(vmLimit(site)))
	}
	if s.covers(model.OrphanVM) && p.Standing && s.MaxDelete > vmLimit(site) {
		p.Warn("cluster "+site.Cluster.Name, fmt.Sprintf("--max-delete lets each unattended pass delete up to %d VMs, in place of %d", s.MaxDelete, vmLimit(site)),
			"to keep that limit, sweep VMs in a job of their own")
	}
	if slices.ContainsFunc(targets, func(t target) bool { return t.ID.Within(site.NodeGroup) }) {
		p.Notef("Targets lie in %s, the node resource group of %s, where AKS does not support direct changes.", site.NodeGroup.Name(), site.Cluster.Name)
	}
	if slices.ContainsFunc(targets, func(t target) bool { return t.Kind == model.OrphanVM }) {
		p.Notef("A VM takes with it the NICs, disks and public IPs that are set to be deleted with it.")
	}
}

var feedsOf = map[model.OrphanKind][]model.Feed{
	model.OrphanNIC:  {model.FeedNICs},
	model.OrphanDisk: {model.FeedDisks},
	model.OrphanIP:   {model.FeedPublicIPs},
	model.OrphanVM:   {model.FeedVMs},
	model.OrphanNode: {model.FeedVMs, model.FeedInstances},
}

// reportObstacles says, once for each cause, what the sweep cannot judge or delete.
// With nothing else to do they refuse the plan, since "nothing to do" would be untrue.
func reportObstacles(p *ops.Plan, snapshot *model.Snapshot, s scope, c choice) {
	report := p.Warn
	if p.Empty() {
		report = p.Block
	}
	feeds := []model.Feed{model.FeedClusters}
	for _, kind := range s.Kinds {
		feeds = append(feeds, feedsOf[kind]...)
	}
	// One cause, such as a missing login, often stops every feed.
	for _, source := range slices.CompactFunc(troubled(snapshot, feeds...), func(a, b model.Source) bool { return a.State == b.State && a.Error == b.Error }) {
		report("Resource Graph", strings.TrimSuffix(fmt.Sprintf("its %s feed is %s, so orphans may be missing: %s", source.Feed, source.State, source.Error), ": "), "")
	}
	for _, site := range s.Sites {
		cluster := snapshot.Cluster(site.Cluster.Name)
		if source := cluster.Source(model.FeedNodes); s.covers(model.OrphanNode) && cluster.Context != "" && source.Troubled() {
			report("cluster "+cluster.Name, "its Nodes cannot be read: "+source.Error, "")
		}
	}
	failures, bars := map[string]int{}, map[string]int{}
	for _, f := range c.left {
		if f.Failure != "" {
			failures[f.Failure]++
		}
	}
	for _, f := range c.barred {
		bars[f.Barred]++
	}
	for _, failure := range slices.Sorted(maps.Keys(failures)) {
		report(model.Count(failures[failure], "candidate")+" left unknown", failure, "")
	}
	for _, bar := range slices.Sorted(maps.Keys(bars)) {
		report(model.Count(bars[bar], "orphan")+" left", bar, "have it lifted, or export the list for its owner with `fleettui get orphans -o csv`")
	}
}

// countKinds counts targets by kind: "2 VMs, 14 NICs".
func countKinds(targets []target) string {
	counts := map[model.OrphanKind]int{}
	for _, t := range targets {
		counts[t.Kind]++
	}
	var words []string
	for _, kind := range model.OrphanKinds {
		if counts[kind] > 0 {
			words = append(words, model.Count(counts[kind], kind.Noun()))
		}
	}
	return strings.Join(words, ", ")
}

// freeing counts the subnet addresses that targets hold, or is "" for none.
func freeing(targets []target, lead string) string {
	addresses := 0
	for _, t := range targets {
		if t.Kind == model.OrphanNIC {
			addresses += len(t.Addresses)
		}
	}
	if addresses == 0 {
		return ""
	}
	return lead + model.Count(addresses, "address")
}
