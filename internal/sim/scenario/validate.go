package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleettui/fleettui/internal/sim/workload"
)

const (
	maxAKSPool  = 1000
	maxMachines = 200_000
	maxSubnets  = 16
)

// form is a shape that a text field must have.
type form struct {
	*regexp.Regexp
	example string
}

var (
	subscriptionForm = form{regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`), DefaultSubscription}
	nameForm         = form{regexp.MustCompile(`^[a-zA-Z0-9]([-_a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`), "prod-1 (letters, digits, - and _)"}
	poolForm         = form{regexp.MustCompile(`^[a-z]([-a-z0-9]{0,28}[a-z0-9])?$`), "apps (up to 30 lower-case letters, digits and -)"}
	groupForm        = form{regexp.MustCompile(`^[-\w.()]+$`), "rg-prod"}
	locationForm     = form{regexp.MustCompile(`^[a-z][a-z0-9]*$`), DefaultLocation}
	versionForm      = form{regexp.MustCompile(`^1\.[1-9]\d(\.[1-9]?\d)?$`), defaultVersion}
	sizeForm         = form{regexp.MustCompile(`(?i)^Standard_[a-z]+[1-9]\d{0,2}\w*$`), defaultSize}
	zoneForm         = form{regexp.MustCompile(`^[123]$`), "1, 2 or 3"}
	imageForm        = form{
		regexp.MustCompile(`(?i)^([^:/]+:[^:/]+:[^:/]+|/CommunityGalleries/[^/]+/Images/[^/]+|/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft.Compute/galleries/[^/]+/images/[^/]+)$`),
		"publisher:offer:sku, /CommunityGalleries/NAME/Images/NAME, or a gallery image's ID",
	}
)

// check passes empty values, which are either optional or have had a default.
func (f form) check(field string, values ...string) error {
	for _, value := range values {
		if value != "" && !f.MatchString(value) {
			return fmt.Errorf("%s %q is malformed; write it like %s", field, value, f.example)
		}
	}
	return nil
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fmt.Errorf("%s %q is unknown; use one of %s", field, value, strings.Join(names, ", "))
}

func refuse(wrong bool, format string, args ...any) error {
	if wrong {
		return fmt.Errorf(format, args...)
	}
	return nil
}

// each returns the first fault in a list, with its place.
func each[T any](field string, items []T, check func(T) error) error {
	for i, item := range items {
		if err := check(item); err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return nil
}

func distinct[T any](field string, items []T, key func(T) string) error {
	seen := map[string]bool{}
	for _, item := range items {
		name := strings.ToLower(key(item))
		if name != "" && seen[name] {
			return fmt.Errorf("%s %q is used twice", field, key(item))
		}
		seen[name] = true
	}
	return nil
}

func (s Scenario) validate() error {
	a := s.Azure
	machines := 0
	for _, c := range s.Clusters {
		for _, p := range c.Pools {
			machines += min(p.Count, maxMachines+1)
		}
		for _, leak := range c.LeakedNICs {
			machines += min(leak.Count, maxMachines+1)
		}
	}
	return cmp.Or(
		refuse(len(s.Clusters)+len(s.Resources) == 0, "the scenario is empty; add a cluster under clusters"),
		refuse(machines > maxMachines, "the scenario has more than %d machines and leaked NICs", maxMachines),
		subscriptionForm.check("subscription", s.Subscription),
		refuse(min(a.CreateLatency, a.DeleteLatency, a.GraphLag, a.NICReservation, a.VolumeLatency, a.AKSMinute) < 0 || a.PageSize < 0,
			"azure: durations and pageSize cannot be negative"),
		refuse(a.NewestAPI != "" && !isDate(a.NewestAPI), "azure.newestAPI is not a date; write it as 2025-06-30"),
		oneOf("azure.limits", a.Limits, PublicLimits, HourlyLimits, NoLimits),
		distinct("cluster name", s.Clusters, func(c Cluster) string { return c.Name }),
		distinct("context", s.Clusters, func(c Cluster) string { return c.Context }),
		each("clusters", s.Clusters, Cluster.validate),
		each("quotas", s.Quotas, func(q Quota) error {
			return cmp.Or(refuse(q.Name == "", "name is missing"),
				refuse(q.Limit < 0 || q.Free != nil && *q.Free < 0, "limit and free cannot be negative"))
		}),
		each("restrictions", s.Restrictions, func(r Restriction) error {
			return cmp.Or(refuse(r.Size == "", "size is missing"), sizeForm.check("size", r.Size), zoneForm.check("zone", r.Zones...))
		}),
		each("images", s.Images, func(i Image) error {
			return cmp.Or(refuse(i.ID == "", "id is missing"), imageForm.check("id", i.ID))
		}),
		each("resources", s.Resources, Document.Validate),
		distinct("resource id", s.Resources, Document.ID),
		each("graphShows", s.GraphShows, Document.Validate),
		each("stockouts", s.Stockouts, func(o Stockout) error {
			return cmp.Or(sizeForm.check("size", o.Size), zoneForm.check("zone", o.Zone), refuse(o.Left < 0, "left cannot be negative"))
		}),
		each("faults", s.Faults, Fault.Validate),
		each("mishaps", s.Mishaps, Mishap.Validate),
	)
}

func (c Cluster) validate() error {
	return cmp.Or(
		refuse(c.Name == "", "name is missing"),
		nameForm.check("name", c.Name),
		subscriptionForm.check("subscription", c.Subscription),
		locationForm.check("location", c.Location),
		groupForm.check("resource group", c.ResourceGroup, c.NodeResourceGroup),
		versionForm.check("version", c.Version),
		oneOf("network", c.Network, Overlay, Kubenet, NodeSubnet, PodSubnet),
		refuse(c.ManagedVNet && c.SelfManaged, "a self-managed cluster has no managed virtual network"),
		refuse(c.Churn < 0, "churn cannot be negative"),
		refuse(len(c.Subnets) > maxSubnets, "a cluster can have %d subnets at most", maxSubnets),
		distinct("subnet name", c.Subnets, func(s Subnet) string { return s.Name }),
		each("subnets", c.Subnets, Subnet.validate),
		distinct("pool name", c.Pools, func(p Pool) string { return p.Name }),
		each("pools", c.Pools, c.validatePool),
		each("leakedNICs", c.LeakedNICs, func(l LeakedNICs) error {
			return cmp.Or(refuse(l.Count < 0, "count cannot be negative"), c.checkSubnet(l.Subnet), poolForm.check("pool", l.Pool),
				oneOf("origin", l.Origin, FromKarpenter, FromFleettui, FromNobody, FromPrivateEndpoint))
		}),
		each("maintenance", c.Maintenance, func(m Maintenance) error {
			return cmp.Or(refuse(m.Name == "", "name is missing"), m.Properties.checkJSON(),
				oneOf("name", m.Name, "default", "aksManagedAutoUpgradeSchedule", "aksManagedNodeOSUpgradeSchedule"))
		}),
		refuse(c.Context == "" && len(c.Workloads) > 0, "workloads need a Kubernetes API; give the cluster a context"),
		distinct("workload", c.Workloads, func(w workload.Spec) string { return cmp.Or(w.Namespace, "default") + "/" + w.Name }),
		each("workloads", c.Workloads, func(w workload.Spec) error {
			known := w.Pool == "" || slices.ContainsFunc(c.Pools, func(p Pool) bool { return p.Name == w.Pool })
			return cmp.Or(w.Validate(), refuse(!known, "pool %q is not among the cluster's pools", w.Pool))
		}),
	)
}

func (s Subnet) validate() error {
	return cmp.Or(
		nameForm.check("name", s.Name),
		locationForm.check("location", s.Location),
		subscriptionForm.check("subscription", s.Subscription),
		refuse(s.PrefixLength != 0 && (s.PrefixLength < 12 || s.PrefixLength > 29), "prefixLength %d is not between 12 and 29", s.PrefixLength),
		refuse(s.Free != nil && *s.Free < 0, "free cannot be negative"),
	)
}

func (c Cluster) checkSubnet(name string) error {
	_, found := c.Subnet(name)
	return refuse(!found, "subnet %q is not among the cluster's subnets", name)
}

func (c Cluster) validatePool(p Pool) error {
	subnet, _ := c.Subnet(p.Subnet)
	ofAKS := p.Kind.AKS() || p.Kind == Karpenter || p.Owner == FlexNodes
	rolledByAKS := p.Kind == AKSScaleSet || p.Kind == AKSVMs
	return cmp.Or(
		refuse(p.Name == "", "name is missing"),
		poolForm.check("name", p.Name),
		oneOf("kind", p.Kind, AKSScaleSet, AKSVMs, AKSMachines, VMs, ScaleSet, Karpenter, Foreign),
		oneOf("owner", p.Owner, ClusterAPI, Gardener, FlexNodes, Unknown),
		refuse(p.Owner != "" && p.Kind != Foreign, "only a foreign pool has an owner"),
		sizeForm.check("size", p.Size),
		zoneForm.check("zone", p.Zones...),
		versionForm.check("version", p.Version),
		imageForm.check("image", p.Image),
		refuse(min(p.Count, p.Min, p.Max, p.MaxPods, p.NotReady, p.Stopped, p.NoNode, p.NoVM) < 0, "counts cannot be negative"),
		refuse(min(p.Boot.Median, p.Boot.Ready, p.Age) < 0 || p.Boot.Sigma < 0, "boot and age cannot be negative"),
		refuse(p.MaxPods > 250, "maxPods cannot be over 250"),
		refuse(p.NotReady+p.Stopped+p.NoNode+p.NoVM > p.Count, "notReady, stopped, noNode and noVM add up to more than count"),
		refuse(ofAKS && c.SelfManaged, "a self-managed cluster cannot have a pool of kind %s", p.Kind),
		refuse(ofAKS && p.Image != "", "a pool of kind %s runs AKS's node image; remove image", p.Kind),
		refuse(ofAKS && (p.Location != c.Location || p.Subscription != c.Subscription), "a pool of kind %s lives in its cluster's region and subscription", p.Kind),
		refuse(rolledByAKS && p.Count > maxAKSPool, "an AKS pool holds %d nodes at most", maxAKSPool),
		refuse(p.Kind == AKSMachines && !p.Undeclared && (len(p.Name) > 12 || strings.Contains(p.Name, "-")), "an AKS pool's name is up to 12 letters and digits"),
		refuse(p.Flexible && p.Kind != ScaleSet, "only a scaleset pool can be flexible"),
		refuse(p.Autoscaled && !rolledByAKS, "only aks-scaleset and aks-vms pools are autoscaled"),
		refuse(p.Autoscaled && (p.Count < p.Min || p.Count > p.Max), "count %d is not between min %d and max %d", p.Count, p.Min, p.Max),
		c.checkSubnet(p.Subnet),
		refuse(subnet.Location != p.Location, "subnet %q is not in %s", p.Subnet, p.Location),
		CheckLabels(p.Labels),
		each("taints", p.Taints, func(text string) error {
			_, err := ParseTaint(text)
			return err
		}),
	)
}

// CheckLabels reports a label that Kubernetes would refuse.
func CheckLabels(labels map[string]string) error {
	for key, value := range labels {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
			return fmt.Errorf("label %q: %s", key+"="+value, faults[0])
		}
	}
	return nil
}

// ParseTaint reads key=value:Effect, where the value is optional.
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	if effect == "" || CheckLabels(map[string]string{key: value}) != nil {
		return taint, errors.New("write a taint as key=value:Effect, not " + text)
	}
	return taint, oneOf("effect", taint.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}
