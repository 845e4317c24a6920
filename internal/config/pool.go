package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
)

// Pool declares a pool and the template of its machines.
type Pool struct {
	// The pool's name. For aks-machines, that of the AKS pool in Machines mode.
	Name string `yaml:"name" jsonschema:"required"`
	// How its machines are made.
	Kind string `yaml:"kind" jsonschema:"required,enum=aks-machines,enum=vms,enum=scaleset"`
	// How many machines it should have. The default is whatever it has.
	Count int `yaml:"count" jsonschema:"minimum=0"`
	// The count below which no removal may take it.
	Min int `yaml:"min" jsonschema:"minimum=0"`

	// The resource ID of the resource group for its VMs.
	ResourceGroup string `yaml:"resourceGroup" kinds:"vms" needed:"vms"`
	// The resource ID of its scale set.
	ScaleSet string `yaml:"scaleSet" kinds:"scaleset" needed:"scaleset"`
	// Send one PUT a machine, for when AKS refuses the batch header.
	SinglePuts bool `yaml:"singlePuts" kinds:"aks-machines"`

	// VM sizes, in order of preference.
	Sizes []string `yaml:"sizes" kinds:"aks-machines vms" needed:"aks-machines vms"`
	// Availability zones, which are kept balanced. The default is no zone.
	Zones []string `yaml:"zones" kinds:"aks-machines vms" loose:"true"`
	// Regions in order of preference, each with its subnet. A pool with a securityGroup, backendPools or an encryptionSet can have only
	// one.
	Regions []Region `yaml:"regions" kinds:"vms" needed:"vms"`
	// The resource ID of the subnet. The default is the cluster's.
	Subnet string `yaml:"subnet" kinds:"aks-machines"`
	// Make spot machines.
	Spot bool `yaml:"spot" kinds:"aks-machines vms"`
	// With spot, fall back to on-demand machines.
	OnDemand bool `yaml:"onDemand" kinds:"aks-machines vms"`

	// The machine image, from exactly one source. With a version it is pinned. Without one, an upgrade takes the latest.
	Image *Image `yaml:"image" needed:"vms"`
	// The Kubernetes version, as 1.33 or 1.33.5.
	KubernetesVersion string `yaml:"kubernetesVersion" kinds:"aks-machines vms" loose:"true"`

	// Node labels.
	Labels map[string]string `yaml:"labels" loose:"true"`
	// Node annotations.
	Annotations map[string]string `yaml:"annotations" loose:"true"`
	// Node taints, each key=value:Effect.
	Taints []string `yaml:"taints"`
	// Taints that are set at boot. A node does not count as ready until something removes them.
	StartupTaints []string `yaml:"startupTaints"`
	// Azure tags: up to 30, whose names come to at most 256 characters.
	Tags map[string]string `yaml:"tags" loose:"true"`

	// The most pods that a node may run.
	MaxPods int `yaml:"maxPods" kinds:"aks-machines vms" jsonschema:"minimum=10,maximum=250"`
	// The OS disk.
	OSDisk OSDisk `yaml:"osDisk" kinds:"aks-machines vms"`
	// AKS's name for the operating system, such as Ubuntu or AzureLinux.
	OSSKU string `yaml:"osSKU" kinds:"aks-machines"`
	// Whether its machines host AKS's system pods.
	Mode string `yaml:"mode" kinds:"aks-machines" jsonschema:"enum=User,enum=System"`
	// The VM's security type. ConfidentialVM is for vms only.
	SecurityType string `yaml:"securityType" kinds:"aks-machines vms" jsonschema:"enum=TrustedLaunch,enum=ConfidentialVM"`
	// Give each machine a public IP address.
	PublicIP bool `yaml:"publicIP" kinds:"aks-machines vms"`

	// Let each NIC forward traffic, which a routed pod network needs. Set it to false where an Azure policy denies it. The default is
	// true.
	IPForwarding *bool `yaml:"ipForwarding" kinds:"vms"`
	// The name of the admin account. The default is azureuser.
	AdminUser string `yaml:"adminUser" kinds:"vms"`
	// The admin account's public keys, each as a line of authorized_keys.
	SSHKeys []string `yaml:"sshKeys" kinds:"vms" needed:"vms"`
	// The resource IDs of user-assigned managed identities.
	Identities []string `yaml:"identities" kinds:"vms"`
	// The resource ID of a network security group for each NIC.
	SecurityGroup string `yaml:"securityGroup" kinds:"vms"`
	// The resource IDs of load balancer backend pools for each NIC.
	BackendPools []string `yaml:"backendPools" kinds:"vms"`
	// The cloud-init template that joins a VM to the cluster.
	CloudInit *CloudInit `yaml:"cloudInit" kinds:"vms" needed:"vms"`
}

// Region is a region with the pool's subnet there.
type Region struct {
	// The region, such as eastus2.
	Region string `yaml:"region" jsonschema:"required"`
	// The resource ID of the subnet.
	Subnet string `yaml:"subnet" jsonschema:"required"`
}

var (
	agentPoolName = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
	poolName      = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)
	groupID       = regexp.MustCompile(`^(?i)/subscriptions/[0-9a-f-]{36}/resourceGroups/[\pL\pN_.()-]*[\pL\pN_()-]$`)
	zoneName      = regexp.MustCompile(`^[1-9]$`)
	regionName    = regexp.MustCompile(`^[a-z][a-z0-9]+$`)
	sizeName      = regexp.MustCompile(`^(?i)(standard|basic)_([a-z]+)(\d[a-z0-9-]*)((?:_[a-z0-9]+)*)$`)
	sizeWord      = regexp.MustCompile(`^(v\d|cc|xl)$`)
	version       = regexp.MustCompile(`^1\.\d{2,3}(\.\d{1,3})?$`)
)

const maxCount = 10_000

func (c checker) pool(at string, p Pool) model.PoolSpec {
	c.need(at+".name", p.Name != "", "the pool a name")
	c.need(at+".kind", p.Kind != "", "aks-machines, vms or scaleset")
	kind := model.PoolKind(strings.ToLower(p.Kind))
	if kind.Known() && !kind.Has(model.Declared) {
		c.Refuse(at+".kind", "%s pools are found without config; remove this pool, or declare aks-machines, vms or scaleset", kind)
		return model.PoolSpec{}
	}
	kind = model.PoolKind(c.choice(at+".kind", p.Kind, string(model.KindAKSMachines), string(model.KindVMs), string(model.KindScaleSet)))
	if kind == "" || !c.fitsKind(at, string(kind), p) {
		return model.PoolSpec{}
	}

	spec := model.PoolSpec{
		Kind:       kind,
		Count:      c.within(at+".count", p.Count, 0, maxCount),
		Min:        c.within(at+".min", p.Min, 0, maxCount),
		Group:      model.ID(c.shaped(at+".resourceGroup", p.ResourceGroup, groupID, "the ID of a resource group; write it in full, as /subscriptions/ID/resourceGroups/GROUP")),
		ScaleSet:   c.id(at+".scaleSet", p.ScaleSet, model.TypeScaleSet),
		SinglePuts: p.SinglePuts,
		Template:   c.template(at, kind, p),
	}
	if p.Count > 0 && p.Min > p.Count {
		c.Refuse(at+".min", "%d is more than the count, %d; lower it", p.Min, p.Count)
	}
	if kind.Has(model.MadeByAKS) {
		spec.Name = c.shaped(at+".name", p.Name, agentPoolName, "the name of an AKS pool: up to 12 lower-case letters and digits, a letter first")
	} else {
		spec.Name = c.shaped(at+".name", p.Name, poolName, "a pool name: up to 40 lower-case letters, digits and dashes, a letter first")
	}
	c.sameSubscription(at, spec)
	return spec
}

// A field's kinds tag lists the kinds that take it, if not all do, and its needed tag those that must have it.
func allows(field reflect.StructField, kind string) bool {
	kinds := strings.Fields(field.Tag.Get("kinds"))
	return len(kinds) == 0 || slices.Contains(kinds, kind)
}

func needs(field reflect.StructField, kind string) bool {
	return slices.Contains(strings.Fields(field.Tag.Get("needed")), kind)
}

// fitsKind asks for the keys that a pool of this kind needs, and reports whether it has none that would do nothing.
func (c checker) fitsKind(at, kind string, p Pool) bool {
	fits := true
	for field, value := range reflect.ValueOf(p).Fields() {
		switch path := at + "." + field.Tag.Get("yaml"); {
		case c.Has(path) && !allows(field, kind):
			c.Refuse(path, "this is only for pools of kind %s, not %s; remove it", strings.ReplaceAll(field.Tag.Get("kinds"), " ", " or "), kind)
			fits = false
		case needs(field, kind) && (value.IsZero() || value.Kind() != reflect.Pointer && value.Len() == 0):
			c.Refuse(path, "this is missing, and a pool of kind %s needs it; docs/config-keys.md describes it", kind)
		}
	}
	return fits
}

// sameSubscription checks that a NIC in the pool's group could use its subnets.
func (c checker) sameSubscription(at string, spec model.PoolSpec) {
	for i, region := range spec.Template.Regions {
		if groupID.MatchString(string(spec.Group)) && region.Subnet != "" && !strings.EqualFold(region.Subnet.Subscription(), spec.Group.Subscription()) {
			c.Refuse(item(at+".regions", i)+".subnet", "a NIC cannot use a subnet of another subscription; give one in that of the resourceGroup")
		}
	}
}

func (c checker) template(at string, kind model.PoolKind, p Pool) model.Template {
	t := model.Template{
		Sizes: each(c, at+".sizes", p.Sizes, c.size),
		Zones: each(c, at+".zones", p.Zones, func(path, value string) string {
			return c.shaped(path, value, zoneName, "a zone; give its number alone, as in [1, 2, 3]")
		}),
		Spot:          p.Spot,
		OnDemand:      p.OnDemand && p.Spot,
		Image:         c.image(at+".image", kind, p.Image),
		Version:       c.shaped(at+".kubernetesVersion", strings.TrimPrefix(p.KubernetesVersion, "v"), version, "a Kubernetes version, such as 1.30 or 1.33.5"),
		Labels:        c.labels(at+".labels", kind, p.Labels),
		Annotations:   c.annotations(at+".annotations", p.Annotations),
		Taints:        each(c, at+".taints", p.Taints, c.taint),
		StartupTaints: each(c, at+".startupTaints", p.StartupTaints, c.taint),
		Tags:          c.tags(at+".tags", p.Tags),
		Build:         c.build(at, kind, p),
	}
	for i, taint := range t.StartupTaints {
		if taint.Key != "" && slices.ContainsFunc(t.Taints, func(kept model.Taint) bool { return kept.Key == taint.Key && kept.Effect == taint.Effect }) {
			c.Refuse(item(at+".startupTaints", i), "this is also in taints, so no node would ever count as ready; keep one")
		}
	}
	if subnet := c.id(at+".subnet", p.Subnet, model.TypeSubnet); subnet != "" {
		t.Regions = []model.RegionSubnet{{Subnet: subnet}}
	}
	regions := unique{}
	for i, region := range p.Regions {
		at := item(at+".regions", i)
		name := c.shaped(at+".region", strings.ToLower(strings.ReplaceAll(region.Region, " ", "")), regionName, "a region, such as eastus2")
		c.need(at+".region", name != "", "a region, such as eastus2")
		c.need(at+".subnet", region.Subnet != "", "the resource ID of a subnet in the region")
		regions.add(c, at+".region", name)
		t.Regions = append(t.Regions, model.RegionSubnet{Region: name, Subnet: c.id(at+".subnet", region.Subnet, model.TypeSubnet)})
	}
	return t
}

// size spells a VM size as Azure does: standard_nc24ads_a100_V4 is Standard_NC24ads_A100_v4.
func (c checker) size(path, value string) string {
	match := sizeName.FindStringSubmatch(strings.ToLower(strings.TrimSpace(value)))
	if match == nil {
		c.Refuse(path, "%s is not a VM size; write it in full, as Standard_D4s_v5", yamlfile.Quote(value))
		return ""
	}
	words := []string{strings.ToUpper(match[1][:1]) + match[1][1:], strings.ToUpper(match[2]) + match[3]}
	for _, word := range strings.Split(match[4], "_")[1:] {
		switch {
		case word == "promo":
			word = "Promo"
		case !sizeWord.MatchString(word):
			word = strings.ToUpper(word)
		}
		words = append(words, word)
	}
	return strings.Join(words, "_")
}
