// Package orphan decides whether a VM, NIC, disk, public IP or Node belongs to nothing.
package orphan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// Case is all that is known of one candidate.
type Case struct {
	Candidate
	Site Site

	// References is nil, and Doubt says why, when something that might refer to it could not be read.
	References *References
	Doubt      string
	// VMs are those of a part's resource group, listed directly.
	VMs []*model.VM
	// Going lists the orphans that are deleted first: the holder of a part, and that holder's.
	Going []model.ID

	// Since is when it was made or first seen, and Dated says how that is known.
	Since time.Time
	Dated string
}

// FirstSeen starts the Dated of a case whose creation time is not known.
const FirstSeen = "since fleettui first saw it"

// Judge gives the verdict. For a Node, the caller has found its VM gone.
func (c Case) Judge(minAge time.Duration, now time.Time) *model.Orphan {
	resource, origin := c.Resource(), c.Site.Origin(c.Candidate)
	if born, how := c.Born(); born.After(c.Since) {
		c.Since, c.Dated = born, how
	}
	orphan := &model.Orphan{
		ID: resource.ID, Name: resource.Name, Kind: c.Kind(), Cluster: c.Site.Cluster.Name,
		Maker: origin.Maker, Since: c.Since, Undated: strings.HasPrefix(c.Dated, FirstSeen), Evidence: c.evidence(origin, now), Meter: c.Meter(),
	}
	switch {
	case c.Node != nil:
		orphan.ID = model.ID(c.Site.Cluster.Name + "/" + c.Node.Name)
	case c.NIC != nil:
		orphan.Subnet, orphan.Addresses, orphan.HeldBy = c.NIC.Subnet, c.NIC.Addresses, c.NIC.HeldBy
	case c.IP != nil && c.IP.Address != "":
		orphan.Addresses = []string{c.IP.Address}
	}

	protection, doubt, wait := c.protection(), c.doubt(origin), c.wait(minAge, now)
	switch {
	case protection != "":
		orphan.Verdict, orphan.Reason = model.VerdictProtected, protection
	case doubt != "":
		orphan.Verdict, orphan.Reason, orphan.Unjudged = model.VerdictUnknown, doubt, true
	case origin.Tie != TieProven && wait != "":
		orphan.Verdict, orphan.Reason = model.VerdictUnknown, "of unproven origin, and "+wait
	case origin.Tie != TieProven:
		orphan.Verdict, orphan.Reason = model.VerdictUnknown, "of unproven origin: "+origin.Proof
		orphan.Unproven = c.VM == nil
	case wait != "":
		orphan.Verdict, orphan.Reason = model.VerdictWaiting, wait
	default:
		orphan.Verdict, orphan.Reason = model.VerdictOrphan, c.abandonment(origin)
	}
	return orphan
}

func (c Case) protection() string {
	resource, holder := c.Resource(), c.AttachedTo()
	switch {
	case c.Exclusion() != "":
		return c.Exclusion()
	case holder != "" && !slices.ContainsFunc(c.Going, holder.Is):
		return "it is attached to " + holder.Name()
	case c.VM != nil && resource.Tags.Get(model.TagCluster) != "" && resource.ID.Within(c.Site.NodeGroup) && !slices.ContainsFunc(c.Site.VMGroups, resource.ID.Within):
		// AKS copies a machine's tags, ours among them, to its VM.
		return "AKS owns it; remove it with fleettui delete"
	case c.References == nil:
		return ""
	}
	user := c.References.On(c.Candidate)
	if user == "" && c.VM == nil && c.Node == nil {
		var going model.ID
		if holder != "" { // once it is free, a VM of that name is a new one
			going = c.Going[len(c.Going)-1]
		}
		user = userOf(resource, c.VMs, going)
	}
	if user != "" {
		return user + " claims it"
	}
	return ""
}

func (c Case) doubt(origin Origin) string {
	if c.References == nil {
		return c.Doubt
	}
	var unmatched []*model.Node
	if c.VM != nil {
		_, unmatched = join.NodeAmong(c.VM, c.References.nodes)
	}
	switch {
	case len(unmatched) > 0:
		return join.WhyUnmatched(unmatched)
	case origin.Stranger != "":
		return "its tags name cluster " + origin.Stranger + ", whose claims were not read"
	case (origin.Maker == model.OwnerClusterAPI || origin.Maker == model.OwnerGardener) && !c.References.Managed:
		return origin.Maker + " keeps its claims in a management cluster; set managementContext for " + c.Site.Cluster.Name + " in config"
	case c.References.JournalsUnreadable && c.Resource().Tags.Get(model.TagJob) != "":
		return "a job made it, and a journal is unreadable; fleettui get jobs names the file"
	}
	return ""
}

func (c Case) wait(minAge time.Duration, now time.Time) string {
	state, age := c.Resource().State, now.Sub(c.Since)
	switch {
	case state != "" && !model.Settled(state):
		return "Azure is at work on it (" + state + ")"
	case c.Node != nil && c.Node.Deleting:
		return "it is being deleted"
	case c.Node.Ready():
		return "it is still Ready, so its kubelet may run on another VM than its providerID names"
	case c.Since.IsZero():
		return "its age is not known"
	case age < minAge:
		return fmt.Sprintf("only %s old; it must be %s", model.Short(age), model.Short(minAge))
	case c.Disk != nil && len(c.Going) == 0 && now.Sub(c.Disk.Detached) < minAge:
		// A disk reads as Unattached while it moves between VMs.
		return fmt.Sprintf("detached only %s ago; it must be %s", model.Short(now.Sub(c.Disk.Detached)), model.Short(minAge))
	}
	return ""
}

func (c Case) abandonment(origin Origin) string {
	switch {
	case c.Node != nil:
		return "its VM is gone"
	case c.VM != nil:
		return "made by " + origin.Maker + "; no Node, NodeClaim or job claims it"
	case c.AttachedTo() != "":
		return "made by " + origin.Maker + "; only the orphan " + c.AttachedTo().Name() + " holds it"
	}
	return "made by " + origin.Maker + "; no machine uses or claims it"
}

func (c Case) evidence(origin Origin, now time.Time) []string {
	evidence := []string{origin.Proof}
	if !c.Since.IsZero() {
		evidence = append(evidence, model.Short(now.Sub(c.Since))+" old, "+c.Dated)
	}
	switch {
	case c.NIC != nil && len(c.NIC.Addresses) > 0:
		evidence = append(evidence, "holds "+model.List(c.NIC.Addresses, 3)+" in subnet "+c.NIC.Subnet.Name())
	case c.Disk != nil:
		evidence = append(evidence, fmt.Sprintf("%d GB, %s", c.Disk.SizeGB, c.Disk.DiskState))
	case c.VM != nil && c.VM.Fault != nil:
		evidence = append(evidence, "its last operation failed: "+strings.TrimPrefix(c.VM.Fault.Code+": "+c.VM.Fault.Message, ": "))
	case c.Node != nil && c.References != nil:
		evidence = append(evidence, "a direct read finds no VM "+string(c.Resource().ID))
	}
	switch {
	case c.References != nil && c.VM == nil && c.Node == nil:
		evidence = append(evidence, "asked: "+strings.Join(c.References.asked, ", ")+", and "+model.Count(len(c.VMs), "VM")+" in its resource group")
	case c.References != nil:
		evidence = append(evidence, "asked: "+strings.Join(c.References.asked, ", "))
	case c.Doubt != "":
		evidence = append(evidence, c.Doubt)
	}
	return evidence
}
