package pending

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

type explainer struct {
	Evidence
	rooms []*diagnose.Room
}

type answer struct {
	cause *Cause
	pools []string
}

// options are where a pod could run.
type options struct {
	nodes    []*model.Node // that suit it
	pools    []*model.Pool // whose next node would suit it, and is not known to be too small
	tooSmall bool          // some node suits it but for its size
	roomy    bool          // some node is large enough, or may be
}

func (e explainer) optionsFor(n need) (o options) {
	for _, pool := range e.Cluster.Pools {
		for _, m := range pool.Machines {
			if m.Node != nil && n.suits(m.Node) {
				o.nodes, o.roomy, o.tooSmall = append(o.nodes, m.Node), o.roomy || n.fits(m.Node), o.tooSmall || !n.fits(m.Node)
			}
		}
		// Karpenter picks a size for the pod.
		if slices.ContainsFunc(nextNodes(pool), func(next *model.Node) bool {
			return n.suits(next) && (n.fits(next) || next.Allocatable == model.Amounts{} || pool.Kind.Has(model.NodeClaims))
		}) {
			o.pools, o.roomy = append(o.pools, pool), true
		}
	}
	return o
}

func (e explainer) explain(n need, r reason) answer {
	var found answer
	switch {
	case r.has(claimUnbound):
		found.cause = newCause("claim-unbound", "A PersistentVolumeClaim of its is not bound", "see the claim's events with `kubectl describe pvc`")
		return found
	case len(r.obstacles) == 0 || r.has(unknownText) || n.daemon || n.volumesUnknown || e.Cluster.Source(model.FeedNodes).State != model.SourceLive:
		return found
	}
	o := e.optionsFor(n)
	found.pools = []string{}
	for _, pool := range o.pools {
		found.pools = append(found.pools, model.Clean(pool.Name))
	}
	if r.has(noRoom) && o.tooSmall && !o.roomy {
		found.cause = newCause("too-large", "It requests more than any node that suits it has, even when empty", "lower its requests, or add a pool of a larger size")
		return found
	}
	var causes []*Cause
	allCordoned := r.has(cordoned) && len(o.nodes) > 0 && !slices.ContainsFunc(o.nodes, func(node *model.Node) bool { return !node.Unschedulable })
	if zones := n.zones(); len(zones) > 0 && r.has(volumeElsewhere) && (len(o.nodes) == 0 || allCordoned || r.has(noRoom)) {
		where := model.List(zones, 3)
		causes = append(causes, newCause("disk-zone", "Its disk is in zone "+where+", where no node can take it", "add or free a node in zone "+where))
	}
	if allCordoned {
		names := model.Map(o.nodes, func(node *model.Node) string { return node.Name })
		causes = append(causes, newCause("cordoned", "Every node that suits it is cordoned: "+model.List(names, 2), "uncordon one, or add one"))
	}
	// Where some node suits the pod and the scheduler does not call it full, it is not known that one more would help.
	if len(o.nodes) == 0 || allCordoned || r.has(noRoom) {
		causes = append(causes, e.whyNoneGrows(o.pools)...)
	}
	found.cause = merged(causes)
	return found
}

// whyNoneGrows gives each pool's obstacle, the autoscaled pools' first. If one pool is free to grow, the others' obstacles are not the cause.
func (e explainer) whyNoneGrows(pools []*model.Pool) []*Cause {
	var scaled, fixed []*Cause
	free := false
	for _, pool := range pools {
		groups := e.Cluster.Autoscaler.GroupsOf(pool, e.Now)
		if slices.ContainsFunc(groups, func(g model.NodeGroup) bool { return g.ScaleUp == model.ScaleUpInProgress }) {
			return []*Cause{newCause("scaling-up", "The autoscaler is adding nodes to pool "+pool.Name, "wait for them to join")}
		}
		c := e.obstacleOf(pool, groups)
		switch autoscaled := len(groups) > 0 || pool.Kind.Has(model.NodeClaims) || pool.Agent != nil && pool.Agent.Autoscaled; {
		case autoscaled && c == nil:
			free = true
		case autoscaled:
			scaled = append(scaled, c)
		case c != nil:
			fixed = append(fixed, c)
		case pool.Agent != nil && pool.Allows(model.Resizable):
			c = newCause("not-autoscaled", "Pool "+pool.Name+" is not autoscaled", "add machines with `fleettui create "+pool.String()+" --count N`")
			c.Fix = &diagnose.Remedy{Action: diagnose.ActionCreate, Text: "add machines", Pool: pool.String()}
			fixed = append(fixed, c)
		}
	}
	if free {
		return nil
	}
	return append(scaled, fixed...)
}

func newCause(name, text, remedy string) *Cause {
	return &Cause{Name: name, Text: model.Clean(text) + ".", Remedy: model.Clean(strings.ToUpper(remedy[:1])+remedy[1:]) + "."}
}

// merged tells the first few causes as one, under the first's name.
func merged(causes []*Cause) *Cause {
	const most = 3
	if len(causes) == 0 {
		return nil
	}
	all := *causes[0]
	for _, c := range causes[1:min(len(causes), most)] {
		all.Text += " " + c.Text
		if !strings.Contains(all.Remedy, c.Remedy) {
			all.Remedy += " " + c.Remedy
		}
		all.Fix = cmp.Or(all.Fix, c.Fix)
	}
	if len(causes) > most {
		all.Text += fmt.Sprintf(" And so for %s.", model.Count(len(causes)-most, "more pool"))
	}
	return &all
}
