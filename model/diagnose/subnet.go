package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// FullSubnet is a subnet among the rooms that lacks the addresses for one more node of the pool, or nil.
func FullSubnet(rooms []*Room, cluster *model.Cluster, pool *model.Pool) *Room {
	for _, room := range rooms {
		if room.Kind == RoomSubnet && (slices.ContainsFunc(pool.Subnets, room.Subnet.Is) && room.Free() < addressesPerNode(pool, cluster.AKS) ||
			holdsPodsOf(room, pool) && room.Free() < model.PodAddressBlock) {
			return room
		}
	}
	return nil
}

// Sweep is the remedy for a subnet with leaked NICs.
func (r *Room) Sweep() Remedy {
	return Remedy{Action: ActionSweep, Text: "sweep the NICs", Clusters: r.Clusters, Kinds: []string{string(model.OrphanNIC)}, Subnet: r.Name}
}

func holdsPodsOf(room *Room, pool *model.Pool) bool {
	return pool.Agent != nil && room.Subnet.Is(pool.Agent.PodSubnet)
}

// Share is one holder of a subnet's addresses.
type Share struct {
	Holder    string
	Addresses model.Maybe[int]
	Note      string
}

// SubnetUse says where a subnet's addresses went.
type SubnetUse struct {
	Shares []Share
	// Leak says whether the leak goes on, in sentences.
	Leak    string
	Leaking bool
}

// recentLeak is the age below which a leaked NIC shows that the leak goes on. It is well over the age at which a NIC can first be judged.
const recentLeak = 2 * time.Hour

// UseOf accounts for the addresses of a subnet's room.
func UseOf(s *model.Snapshot, room *Room, now time.Time) SubnetUse {
	var use SubnetUse
	var counted model.Total[int]
	add := func(share Share) { use.Shares, counted = append(use.Shares, share), counted.Add(share.Addresses) }
	for _, cluster := range s.Clusters {
		for _, pool := range cluster.Pools {
			if slices.ContainsFunc(pool.Subnets, room.Subnet.Is) {
				add(nodeShare(room, cluster, pool))
			}
			if holdsPodsOf(room, pool) {
				add(Share{Holder: "Pods of " + pool.String(), Note: fmt.Sprintf("in blocks of %d, which Azure does not list by pool", model.PodAddressBlock)})
			}
		}
	}
	nics := map[string][]*model.Orphan{}
	const leaked, young, unknown, held = "Leaked NICs", "NICs too new to judge", "Unattached NICs, not proven leaked", "NICs that are protected or claimed"
	holders := map[model.Verdict]string{model.VerdictOrphan: leaked, model.VerdictWaiting: young, model.VerdictUnknown: unknown, model.VerdictProtected: held}
	for _, orphan := range s.Orphans {
		if orphan.Kind == model.OrphanNIC && room.Subnet.Is(orphan.Subnet) && orphan.HeldBy == "" { // the others are other services'
			nics[holders[orphan.Verdict]] = append(nics[holders[orphan.Verdict]], orphan)
		}
	}
	for _, holder := range []string{leaked, young, unknown, held} {
		if len(nics[holder]) > 0 {
			add(nicShare(holder, nics[holder]))
		}
	}
	rest := Share{Holder: "Other services", Note: "such as load balancers and private endpoints"}
	rest.Addresses = model.KnownIf(room.Used-counted.Sum, counted.Lacks == 0 && counted.Sum <= room.Used)
	if counted.Sum > room.Used {
		rest.Note = "Azure's total is lower than the sum above; the two are read at different times"
	} else if counted.Lacks > 0 {
		rest.Note = fmt.Sprintf("at most %d, %s", room.Used-counted.Sum, rest.Note)
	}
	use.Shares = append(use.Shares, rest)
	use.Leak, use.Leaking = leakTrend(nics[leaked], now)
	if count := len(nics[young]); count > 0 {
		use.Leak += " " + model.Count(count, "NIC") + " with no VM cannot be judged yet."
	}
	if room.Unjudged > 0 || slices.ContainsFunc(s.Sources, func(source model.Source) bool {
		return source.Feed == model.FeedNICs && source.State != model.SourceLive
	}) {
		use.Leak += " Not every NIC could be read and judged, so there may be more."
	}
	return use
}

// nodeShare counts by a machine's NIC, else by its pool's settings: Resource Graph has no NICs of Uniform scale sets.
func nodeShare(room *Room, cluster *model.Cluster, pool *model.Pool) Share {
	each, addresses, machines, reckoned, placed := addressesPerNode(pool, cluster.AKS), 0, 0, false, true
	for _, m := range pool.Machines {
		switch {
		case m.NIC != nil && room.Subnet.Is(m.NIC.Subnet):
			addresses, machines = addresses+len(m.NIC.Addresses), machines+1
		case m.NIC != nil || m.Phase == model.PhaseNoVM:
		case len(pool.Subnets) > 1:
			placed = false
		default:
			addresses, machines, reckoned = addresses+each, machines+1, true
		}
	}
	share := Share{Holder: "Nodes of " + pool.String(), Addresses: model.KnownIf(addresses, placed && pool.CountTotal().Lacks == 0), Note: model.Count(machines, "machine")}
	if reckoned {
		share.Note += fmt.Sprintf(", at %d each by the pool's settings", each)
	}
	return share
}

func nicShare(holder string, nics []*model.Orphan) Share {
	addresses := 0
	var makers []string
	for _, nic := range nics {
		addresses, makers = addresses+len(nic.Addresses), model.AppendNew(makers, nic.Maker)
	}
	share := Share{Holder: holder, Addresses: model.Known(addresses), Note: model.Count(len(nics), "NIC")}
	if len(makers) > 0 {
		share.Note += ", made by " + model.List(makers, 3)
	}
	return share
}

// leakTrend goes by when the NICs were made. When fleettui first saw one says nothing of that.
func leakTrend(leaked []*model.Orphan, now time.Time) (text string, leaking bool) {
	if len(leaked) == 0 {
		return "No leaked NIC has been found.", false
	}
	newest, lastDay, undated := time.Duration(0), 0, 0
	for _, nic := range leaked {
		if nic.Undated || nic.Since.IsZero() {
			undated++
			continue
		}
		age := now.Sub(nic.Since)
		if newest = min(cmp.Or(newest, age), age); age < 24*time.Hour {
			lastDay++
		}
	}
	made := fmt.Sprintf("the newest leaked NIC was made %s ago, and %d of %d in the last day.", model.Short(newest), lastDay, len(leaked))
	switch {
	case undated < len(leaked) && newest < recentLeak:
		return "The leak goes on: " + made, true
	case undated > 0:
		return "Whether the leak goes on is not known: Azure gives no creation time for " + model.Count(undated, "leaked NIC") + ".", false
	}
	return "No sign that the leak goes on: " + made, false
}
