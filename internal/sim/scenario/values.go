package scenario

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fleettui/fleettui/internal/sim/workload"
)

// The checks here look at each value as it was written. They come before the
// defaults, which would copy a cluster's mistake to each of its pools.

var (
	subscriptionForm = form{regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`), DefaultSubscription}
	nameForm         = form{regexp.MustCompile(`^[a-zA-Z0-9]([-_a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`), "prod-1 (letters, digits, - and _)"}
	poolForm         = form{regexp.MustCompile(`^[a-z]([-a-z0-9]{0,28}[a-z0-9])?$`), "apps (up to 30 lower-case letters, digits and -)"}
	groupForm        = form{regexp.MustCompile(`^[-\w.()]+$`), "rg-prod"}
	locationForm     = form{regexp.MustCompile(`^ *[a-zA-Z][a-zA-Z0-9 ]*$`), DefaultLocation}
	versionForm      = form{regexp.MustCompile(`^v?1\.[1-9]\d(\.[1-9]?\d)?$`), defaultVersion}
	sizeForm         = form{regexp.MustCompile(`(?i)^Standard_[a-z]+[1-9]\d{0,2}\w*$`), defaultSize}
	zoneForm         = form{regexp.MustCompile(`^[123]$`), "1, 2 or 3"}
	imageForm        = form{
		regexp.MustCompile(`(?i)^([^:/]+:[^:/]+:[^:/]+|/CommunityGalleries/[^/]+/Images/[^/]+|/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft.Compute/galleries/[^/]+/images/[^/]+)$`),
		"publisher:offer:sku, /CommunityGalleries/NAME/Images/NAME, or a gallery image's ID",
	}
)

func (s Scenario) checkValues(c checker) {
	c.shaped("subscription", s.Subscription, subscriptionForm)
	s.Azure.checkValues(c.in("azure"))
	each(c, "clusters", s.Clusters, Cluster.checkValues)
	each(c, "quotas", s.Quotas, func(q Quota, c checker) {
		c.need("name", q.Name)
		notNegative(c, map[string]int{"limit": q.Limit, "free": ptr.Deref(q.Free, 0)})
	})
	each(c, "restrictions", s.Restrictions, func(r Restriction, c checker) {
		c.need("size", r.Size)
		c.shaped("size", r.Size, sizeForm)
		each(c, "zones", r.Zones, checkZone)
	})
	each(c, "images", s.Images, func(i Image, c checker) {
		c.need("id", i.ID)
		c.shaped("id", i.ID, imageForm)
	})
	each(c, "resources", s.Resources, Document.checkValues)
	each(c, "graphShows", s.GraphShows, Document.checkValues)
	each(c, "stockouts", s.Stockouts, Stockout.checkValues)
	each(c, "faults", s.Faults, Fault.checkValues)
	each(c, "mishaps", s.Mishaps, Mishap.checkValues)
}

func checkZone(zone string, c checker) { c.shaped("", zone, zoneForm) }

func (a Azure) checkValues(c checker) {
	notNegative(c, map[string]time.Duration{
		"createLatency": a.CreateLatency, "deleteLatency": a.DeleteLatency, "graphLag": a.GraphLag,
		"nicReservation": a.NICReservation, "volumeLatency": a.VolumeLatency, "aksMinute": a.AKSMinute, "noticePeriod": a.NoticePeriod,
		"controlPlaneLatency": a.ControlPlaneLatency,
	})
	notNegative(c, map[string]int{"pageSize": a.PageSize})
	_, err := time.Parse(time.DateOnly, a.NewestAPI)
	c.refuseIf(a.NewestAPI != "" && err != nil, "newestAPI", "this is not a date; write it as 2025-06-30")
	oneOf(c, "limits", a.Limits, PublicLimits, HourlyLimits, NoLimits)
}

func (cl Cluster) checkValues(c checker) {
	c.need("name", cl.Name)
	c.shaped("name", cl.Name, nameForm)
	c.shaped("subscription", cl.Subscription, subscriptionForm)
	c.shaped("location", cl.Location, locationForm)
	c.shaped("resourceGroup", cl.ResourceGroup, groupForm)
	c.shaped("nodeResourceGroup", cl.NodeResourceGroup, groupForm)
	c.shaped("version", cl.Version, versionForm)
	oneOf(c, "state", cl.State, "Succeeded", "Failed", "Canceled", "Updating", "Upgrading")
	notNegative(c, map[string]int{"failedUpgrades": cl.FailedUpgrades})
	each(c, "deprecatedAPIs", cl.DeprecatedAPIs, func(api DeprecatedAPI, c checker) {
		c.need("version", api.Version)
		c.need("resource", api.Resource)
		c.shaped("removedIn", api.RemovedIn, versionForm)
	})
	oneOf(c, "network", cl.Network, Overlay, Kubenet, NodeSubnet, PodSubnet)
	notNegative(c, map[string]time.Duration{"churn": cl.Churn})
	each(c, "subnets", cl.Subnets, Subnet.checkValues)
	each(c, "pools", cl.Pools, Pool.checkValues)
	each(c, "leakedNICs", cl.LeakedNICs, func(l LeakedNICs, c checker) {
		notNegative(c, map[string]int{"count": l.Count})
		c.shaped("pool", l.Pool, poolForm)
		oneOf(c, "origin", l.Origin, FromKarpenter, FromFleettui, FromNobody, FromPrivateEndpoint)
	})
	each(c, "maintenance", cl.Maintenance, func(m Maintenance, c checker) {
		c.need("name", m.Name)
		oneOf(c, "name", m.Name, "default", "aksManagedAutoUpgradeSchedule", "aksManagedNodeOSUpgradeSchedule")
		m.Properties.checkJSON(c.in("properties"))
	})
	each(c, "workloads", cl.Workloads, func(w workload.Spec, c checker) {
		w.Check(c.refuse)
		checkLabels(w.Labels, c.in("labels"))
		checkLabels(w.NodeSelector, c.in("nodeSelector"))
	})
}

func (s Subnet) checkValues(c checker) {
	c.shaped("name", s.Name, nameForm)
	c.shaped("location", s.Location, locationForm)
	c.shaped("subscription", s.Subscription, subscriptionForm)
	c.refuseIf(s.PrefixLength != 0 && (s.PrefixLength < 12 || s.PrefixLength > 29), "prefixLength", "%d is not between 12 and 29", s.PrefixLength)
	notNegative(c, map[string]int{"free": ptr.Deref(s.Free, 0)})
}

func (p Pool) checkValues(c checker) {
	c.need("name", p.Name)
	c.shaped("name", p.Name, poolForm)
	oneOf(c, "kind", p.Kind, AKSScaleSet, AKSVMs, AKSMachines, VMs, ScaleSet, Karpenter, Foreign)
	oneOf(c, "owner", p.Owner, ClusterAPI, Gardener, FlexNodes, Unknown)
	c.shaped("size", p.Size, sizeForm)
	each(c, "zones", p.Zones, checkZone)
	c.shaped("version", p.Version, versionForm)
	c.shaped("image", p.Image, imageForm)
	c.shaped("location", p.Location, locationForm)
	c.shaped("subscription", p.Subscription, subscriptionForm)
	notNegative(c, map[string]int{
		"count": p.Count, "min": p.Min, "max": p.Max, "maxPods": p.MaxPods,
		"notReady": p.NotReady, "stopped": p.Stopped, "noNode": p.NoNode, "noVM": p.NoVM,
	})
	notNegative(c, map[string]time.Duration{"boot.median": p.Boot.Median, "boot.ready": p.Boot.Ready, "age": p.Age})
	notNegative(c, map[string]float64{"boot.sigma": p.Boot.Sigma})
	c.refuseIf(p.MaxPods > 250, "maxPods", "this cannot be over 250")
	checkLabels(p.Labels, c.in("labels"))
	each(c, "taints", p.Taints, func(text string, c checker) {
		_, err := ParseTaint(text)
		c.note("", err)
	})
}

func checkLabels(labels map[string]string, c checker) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		c.note(key, checkLabel(key, labels[key]))
	}
}
