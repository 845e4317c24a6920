package cause

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// The names of the autoscaler's back-off, by what Azure's error says.
const (
	Backoff       = "autoscaler-backoff"
	BackoffQuota  = Backoff + "-quota"
	BackoffSubnet = Backoff + "-subnet"
	BackoffStock  = Backoff + "-stock"
)

// OfBackoff says that the autoscaler has given up growing a pool for now, and why. It is nil if it has not.
func OfBackoff(cluster *model.Cluster, pool *model.Pool, now time.Time) *Cause {
	groups := cluster.Autoscaler.GroupsOf(pool, now)
	at := slices.IndexFunc(groups, func(g model.NodeGroup) bool { return g.ScaleUp == model.ScaleUpBackoff })
	if at < 0 {
		return nil
	}
	return backoffOf(pool.Name, groups[at])
}

func backoffOf(pool string, group model.NodeGroup) *Cause {
	const retry = "the autoscaler tries again within 30 minutes"
	c := &Cause{Name: Backoff, Since: group.Since, Text: "The autoscaler is in back-off for pool " + pool, Advice: "mend what the error names; " + retry}
	if _, size, sized := strings.Cut(group.Name, "/"); sized {
		c.Text += " (" + size + ")"
	}
	words := strings.Trim(group.ErrorCode+": "+group.ErrorMessage, ": ")
	if words == "" {
		c.Text += ", and its status does not say why"
		c.Advice = "look for the failed write with `fleettui get changes`; " + retry
		return c
	}
	c.Text, c.Error = quoting(c.Text, words), words
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(words), part) })
	}
	switch {
	case says("subnetisfull", "insufficientsubnetsize"):
		c.Name, c.Lacks, c.Advice = BackoffSubnet, model.FaultSubnetFull, "free addresses in its subnet, or add a pool in another; "+retry
	case says("quotaexceeded", "cores quota", "insufficientvcpuquota"):
		c.Name, c.Lacks, c.Advice = BackoffQuota, model.FaultQuota, "ask Azure for more vCPU quota, or free some; "+retry
	case says("allocationfailed", "skunotavailable", "overconstrained"):
		c.Name, c.Lacks, c.Advice = BackoffStock, model.FaultCapacity, "add a pool of another size or zone, since Azure has no stock of this one; "+retry
	}
	return c
}
