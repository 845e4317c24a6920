package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// RoomKind is a type of limit on the fleet's growth.
type RoomKind string

// The kinds of room.
const (
	RoomSubnet   RoomKind = "subnet"
	RoomQuota    RoomKind = "quota"
	RoomSetAside RoomKind = "set-aside"
)

// Room is one limit on the fleet's growth: a subnet's addresses, a vCPU quota,
// or an offering that is set aside.
type Room struct {
	Key          string
	Kind         RoomKind
	Name         string
	Subscription string
	Region       string
	Used, Limit  int

	// These are set for a subnet.
	Subnet   model.ID
	Clusters []string // those with pools or orphans in it
	Pools    []string
	PerNode  int // the most addresses that a node of any of its pools takes
	Leaked   int // addresses held by NICs that are orphans, or will be
	Unproven int // addresses held by unattached NICs of unproven origin
	Unjudged int // addresses held by NICs that could not be judged, and so may be leaked

	// These are set for an offering.
	Code  string
	Until time.Time
}

// Free is what is left.
func (r *Room) Free() int { return max(r.Limit-r.Used, 0) }

// Fits is how many more nodes a subnet has addresses for.
func (r *Room) Fits() int { return r.Free() / max(r.PerNode, 1) }

// Full reports whether no node fits in a subnet, or a quota is used up.
func (r *Room) Full() bool { return r.Kind != RoomSetAside && r.Fits() == 0 }

// NearlyFull reports whether enough is in use to be worth a warning.
func (r *Room) NearlyFull() bool {
	return r.Full() || r.Kind != RoomSetAside && float64(r.Used) >= nearlyFull*float64(r.Limit)
}

// Rooms lists the subnets, what is set aside, the quotas in use and then the rest.
func Rooms(s *model.Snapshot) []*Room {
	rooms := subnetRooms(s)
	for _, quota := range s.Capacity.Quotas {
		if quota.Limit > 0 || quota.Used > 0 {
			rooms = append(rooms, &Room{
				Key: quotaKey(quota.Subscription, quota.Location, quota.Name), Kind: RoomQuota, Name: quota.Name,
				Subscription: quota.Subscription, Region: quota.Location, Used: quota.Used, Limit: quota.Limit,
			})
		}
	}
	for _, aside := range s.SetAside {
		if aside.Quota && aside.Zone != "" {
			continue // its entry with no zone says the same
		}
		name := cmp.Or(aside.Size, "every size")
		if aside.Zone != "" {
			name += " in zone " + aside.Zone
		}
		if aside.Spot {
			name += " (spot)"
		}
		rooms = append(rooms, &Room{
			Key: aside.Subscription + "/" + aside.Region + "/" + name + "/" + aside.Code, Kind: RoomSetAside, Name: name,
			Subscription: aside.Subscription, Region: aside.Region, Code: aside.Code, Until: aside.Until,
		})
	}
	slices.SortFunc(rooms, func(a, b *Room) int {
		return cmp.Or(a.rank()-b.rank(), strings.Compare(a.Region, b.Region), strings.Compare(a.Name, b.Name), strings.Compare(a.Key, b.Key))
	})
	return rooms
}

func quotaKey(subscription, region, name string) string {
	return strings.ToLower(subscription + "/" + region + "/" + name)
}

func (r *Room) rank() int {
	switch {
	case r.Kind == RoomSubnet:
		return 0
	case r.Kind == RoomSetAside:
		return 1
	case r.Used > 0:
		return 2
	}
	return 3
}

func subnetRooms(s *model.Snapshot) []*Room {
	var rooms []*Room
	byKey := map[model.ID]*Room{}
	for _, usage := range s.Capacity.Subnets {
		key := usage.ID.Key()
		if byKey[key] == nil && usage.Limit >= 0 { // a gateway's subnet reports -1
			byKey[key] = &Room{
				Key: string(key), Kind: RoomSubnet, Name: usage.ID.Parent().Name() + "/" + usage.ID.Name(),
				Subscription: usage.ID.Subscription(), Used: usage.Used, Limit: usage.Limit, Subnet: usage.ID, PerNode: 1,
			}
			rooms = append(rooms, byKey[key])
		}
	}
	if len(rooms) == 0 {
		return nil
	}
	use := func(subnet model.ID, pool *model.Pool, perNode int) {
		if room := byKey[subnet.Key()]; room != nil {
			room.Region, room.PerNode = cmp.Or(room.Region, regionOf(pool, subnet)), max(room.PerNode, perNode)
			room.Clusters, room.Pools = model.AppendNew(room.Clusters, pool.Cluster.Name), model.AppendNew(room.Pools, pool.String())
		}
	}
	for _, cluster := range s.Clusters {
		for _, pool := range cluster.Pools {
			for _, subnet := range pool.Subnets {
				use(subnet, pool, addressesPerNode(pool, cluster.AKS))
			}
			if pool.Agent != nil && pool.Agent.PodSubnet != "" {
				use(pool.Agent.PodSubnet, pool, model.PodAddressBlock)
			}
		}
	}
	for _, orphan := range s.Orphans {
		switch room := byKey[orphan.Subnet.Key()]; {
		case room == nil || orphan.Kind != model.OrphanNIC:
		case orphan.Verdict == model.VerdictOrphan || orphan.Verdict == model.VerdictWaiting:
			room.Leaked, room.Clusters = room.Leaked+len(orphan.Addresses), model.AppendNew(room.Clusters, orphan.Cluster)
		case orphan.Unjudged:
			room.Unjudged += len(orphan.Addresses)
		case orphan.Unproven:
			room.Unproven += len(orphan.Addresses)
		}
	}
	return rooms
}

func regionOf(p *model.Pool, subnet model.ID) string {
	if p.Spec != nil {
		for _, region := range p.Spec.Template.Regions {
			if region.Subnet.Is(subnet) && region.Region != "" {
				return region.Region
			}
		}
	}
	return p.Location
}

// addressesPerNode is what a new node takes from the node subnet.
func addressesPerNode(p *model.Pool, cluster *model.AKSCluster) int {
	if cluster == nil || !cluster.PodsUseNodeSubnet || p.Agent != nil && p.Agent.PodSubnet != "" {
		return 1
	}
	if _, pods := cluster.Subnets(); pods != "" { // a Machines pool names none of its own
		return 1
	}
	if p.Agent == nil || p.Kind.Has(model.NodeClaims) {
		return addressesInUse(p)
	}
	declared := 0
	if p.Spec != nil {
		declared = p.Spec.Template.Build.MaxPods
	}
	return 1 + cmp.Or(declared, p.Agent.MaxPods, model.DefaultFlatPods)
}

// addressesInUse is the most that a machine takes on a flat network, in a pool whose pod limit is in no agent pool.
// Karpenter gives each NIC an address for every pod that its Node may run.
func addressesInUse(p *model.Pool) int {
	held, pods := 1, 0
	for _, m := range p.Machines {
		if m.NIC != nil {
			held = max(held, len(m.NIC.Addresses))
		}
		if m.Node != nil {
			pods = max(pods, m.Node.MaxPods)
		}
	}
	if held > 1 || !p.Kind.Has(model.NodeClaims) {
		return held
	}
	return 1 + cmp.Or(pods, model.DefaultFlatPods)
}
