package sweep

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
)

// nominator sorts candidates among the sites that they are tied to.
type nominator struct {
	scope
	snapshot *model.Snapshot
	// known holds every site that a candidate could belong to, so that one of a
	// cluster outside the scope is not taken for a neighbour's.
	known      []orphan.Site
	nodeGroups []model.ID
	joined     map[model.ID]bool
}

func newNominator(s scope, snapshot *model.Snapshot, clusters []*model.AKSCluster) *nominator {
	n := &nominator{scope: s, snapshot: snapshot, known: slices.Clone(s.Sites), joined: map[model.ID]bool{}}
	for _, cluster := range snapshot.Clusters {
		if !slices.ContainsFunc(s.Sites, func(site orphan.Site) bool { return site.Cluster.Name == cluster.Name }) {
			n.known = append(n.known, orphan.SiteOf(cluster))
		}
		for _, machine := range cluster.Machines {
			// With no context, nothing could ever tell the cluster's VMs from orphans.
			if machine.VM != nil && (machine.Node != nil || cluster.Context == "") {
				n.joined[machine.VM.ID] = true
			}
		}
	}
	for _, cluster := range clusters {
		n.nodeGroups = append(n.nodeGroups, cluster.NodeGroup())
	}
	return n
}

// sort gives each site's candidates, by cluster name.
func (n *nominator) sort(candidates []orphan.Candidate) map[string][]orphan.Candidate {
	sorted := map[string][]orphan.Candidate{}
	for _, candidate := range candidates {
		if !n.covers(candidate.Kind()) || !n.inSubnets(candidate) || candidate.AttachedTo() != "" || candidate.VM != nil && n.joined[candidate.VM.ID] {
			continue
		}
		if site, tied := n.siteOf(candidate); tied {
			sorted[site.Cluster.Name] = append(sorted[site.Cluster.Name], candidate)
		}
	}
	return sorted
}

func (n *nominator) siteOf(candidate orphan.Candidate) (best orphan.Site, tied bool) {
	id, closest := candidate.Resource().ID, orphan.TieNone
	inNodeGroup := slices.ContainsFunc(n.nodeGroups, id.Within)
	for _, site := range n.known {
		// What lies in a node resource group is that cluster's, whoever shares its subnet.
		if inNodeGroup && !id.Within(site.NodeGroup) {
			continue
		}
		if tie := site.Origin(candidate).Tie; tie > closest {
			best, closest = site, tie
		}
	}
	// A resource group may hold many VMs that were never meant to be nodes.
	stray := candidate.VM != nil && closest != orphan.TieProven && !inNodeGroup
	return best, closest != orphan.TieNone && !stray
}

// nodes lists a cluster's Nodes whose VM the graph does not show, and that could be no other VM's.
func (n *nominator) nodes(name string) []orphan.Candidate {
	cluster := n.snapshot.Cluster(name)
	if cluster == nil || !n.covers(model.OrphanNode) || len(troubled(n.snapshot, model.FeedVMs, model.FeedInstances)) > 0 {
		return nil
	}
	var candidates []orphan.Candidate
	for _, machine := range cluster.Machines {
		if machine.Node != nil && machine.VM == nil && !machine.Ambiguous && model.ProviderVM(machine.Node.ProviderID) != "" {
			candidates = append(candidates, orphan.Candidate{Node: machine.Node})
		}
	}
	return candidates
}

// troubled lists those of Azure's feeds that are not live.
func troubled(snapshot *model.Snapshot, feeds ...model.Feed) []model.Source {
	return slices.DeleteFunc(slices.Clone(snapshot.Sources), func(source model.Source) bool {
		return source.State == model.SourceLive || !slices.Contains(feeds, source.Feed)
	})
}

func watched(cluster *model.Cluster) bool {
	return cluster != nil && cluster.Source(model.FeedNodes).State == model.SourceLive
}

// watchedNodes lists a cluster's Nodes, or is nil unless its watch is live.
func watchedNodes(cluster *model.Cluster) []*model.Node {
	if !watched(cluster) {
		return nil
	}
	nodes := make([]*model.Node, 0, len(cluster.Machines))
	for _, machine := range cluster.Machines {
		if machine.Node != nil {
			nodes = append(nodes, machine.Node)
		}
	}
	return nodes
}
