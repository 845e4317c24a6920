package arm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	defaultClusterAge = 200 * 24 * time.Hour
	// troubleAge is how long the machines that start out broken have been so.
	troubleAge = 40 * time.Minute
)

// seed builds the world as the scenario has it at the start.
func (c *Cloud) seed() error {
	c.seedImages()
	for _, spec := range c.scn.Clusters {
		c.seedCluster(spec)
	}
	if err := cmp.Or(c.seedDocuments(), c.seedGraph(), c.seedHistory(), c.seedQuotas()); err != nil {
		return err
	}
	for i, cl := range c.clusters {
		for j, spec := range cl.Subnets {
			if err := c.addSubnet(cl.subnetID(spec), spec.Location).size(spec); err != nil {
				return c.scn.MistakeAt(fmt.Sprintf("clusters[%d].subnets[%d]", i, j), err)
			}
		}
	}
	for _, f := range c.scn.Faults {
		c.faults = append(c.faults, newFault(f))
	}
	for _, m := range c.scn.Mishaps {
		c.mishaps = append(c.mishaps, newMishap(m))
	}
	c.stockouts = slices.Clone(c.scn.Stockouts)
	for _, s := range c.stockouts {
		if s.Size != "" {
			c.offerSize(s.Size)
		}
	}
	for _, r := range c.scn.Restrictions {
		c.offerSize(r.Size)
	}
	return nil
}

func (cl *cluster) subnetID(s scenario.Subnet) string {
	group := cl.ResourceGroup
	if cl.ManagedVNet && s.Location == cl.Location && s.Subscription == cl.Subscription {
		group = cl.NodeResourceGroup
	}
	return resourceID(s.Subscription, group, typeVNet, "vnet-"+cl.Name+"-"+s.Location) + "/subnets/" + s.Name
}

func (c *Cloud) subnetOf(cl *cluster, name string) *subnet {
	spec, _ := cl.Subnet(name)
	return c.addSubnet(cl.subnetID(spec), spec.Location)
}

func (c *Cloud) seedCluster(spec scenario.Cluster) {
	cl := &cluster{Cluster: spec}
	cl.Version = WithPatch(cl.Version)
	prefix := strings.ToLower(strings.ReplaceAll(spec.Name, "_", "-"))
	// The name ends in .invalid, so that nothing that is handed it can reach a real host.
	cl.fqdn = fmt.Sprintf("%s-%s.hcp.%s.azmk8s.invalid", prefix, randomLetters(c.stream(spec.Name), 8), spec.Location)
	c.clusters = append(c.clusters, cl)
	c.addGroup(spec.Subscription, spec.ResourceGroup, spec.Location)
	for _, subnet := range spec.Subnets {
		c.subnetOf(cl, subnet.Name).cluster = cl
	}
	if !spec.SelfManaged {
		c.addGroup(spec.Subscription, spec.NodeResourceGroup, spec.Location).lockedDown = spec.Lockdown
		c.seedManagedCluster(cl, prefix)
	}
	for _, pool := range spec.Pools {
		c.seedPool(cl, pool)
	}
	for i, leak := range spec.LeakedNICs {
		c.seedLeak(cl, leak, i)
	}
}

func (c *Cloud) seedManagedCluster(cl *cluster, dnsPrefix string) {
	// AKS writes resourcegroups in lower case, unlike the other providers.
	id := strings.Replace(resourceID(cl.Subscription, cl.ResourceGroup, typeCluster, cl.Name), "/resourceGroups/", "/resourcegroups/", 1)
	doc := &managedCluster{envelope: newEnvelope(id, cl.Location, c.started.Add(-defaultClusterAge)), Kind: "Base", SKU: sku{Name: "Base", Tier: "Standard"}, cluster: cl}
	doc.Type = "Microsoft.ContainerService/ManagedClusters"
	p := &doc.Properties
	p.PowerState, p.EnableRBAC, p.SupportPlan = running, true, "KubernetesOfficial"
	p.KubernetesVersion, p.CurrentKubernetesVersion = minorOf(cl.Version), cl.Version
	p.DNSPrefix, p.FQDN, p.AzurePortalFQDN = dnsPrefix, cl.fqdn, strings.Replace(cl.fqdn, ".hcp.", ".portal.hcp.", 1)
	p.NodeResourceGroup = cl.NodeResourceGroup
	p.NodeProvisioningProfile = map[string]string{"mode": "Manual"}
	p.AutoUpgradeProfile = map[string]string{"upgradeChannel": cmp.Or(cl.UpgradeChannel, "none"), "nodeOSUpgradeChannel": "None"}
	p.NetworkProfile = map[string]string{"networkPlugin": "azure", "loadBalancerSku": "standard", "serviceCidr": "172.16.0.0/16"}
	switch cl.Network {
	case scenario.Overlay:
		p.NetworkProfile["networkPluginMode"], p.NetworkProfile["podCidr"] = "overlay", "192.168.0.0/16"
	case scenario.Kubenet:
		p.NetworkProfile["networkPlugin"], p.NetworkProfile["podCidr"] = "kubenet", "192.168.0.0/16"
	}
	if cl.Lockdown {
		p.NodeResourceGroupProfile = map[string]string{"restrictionLevel": "ReadOnly"}
	}
	if cl.ForceUpgrade != 0 {
		override := &p.UpgradeSettings.OverrideSettings
		override.ForceUpgrade, override.Until = true, c.started.Add(cl.ForceUpgrade).UTC()
	}
	if cl.NoNodeGroupRole {
		c.graph.edit(func() { c.graph.denied[groupKey(cl.Subscription, cl.NodeResourceGroup)] = true })
	}
	if cl.AutoUpgrade {
		p.AutoUpgradeProfile["nodeOSUpgradeChannel"] = "NodeImage"
	}
	if slices.ContainsFunc(cl.Pools, func(pool scenario.Pool) bool { return pool.Kind == scenario.Karpenter }) {
		p.NodeProvisioningProfile["mode"] = "Auto"
	}
	if p.ProvisioningState = cmp.Or(cl.State, stateSucceeded); cl.Stopped {
		p.PowerState.Code = "Stopped"
	}
	if cl.LongTermSupport {
		p.SupportPlan, doc.SKU.Tier = "AKSLongTermSupport", "Premium"
	}
	doc.setAccess()
	if cl.doc = doc; cl.SupportEnds != 0 {
		c.seedSupportNotice(cl)
	}
	c.add(doc)
	for _, m := range cl.Maintenance {
		window := &generic{envelope: newEnvelope(id+"/maintenanceConfigurations/"+m.Name, "", doc.created)}
		window.Type, window.Properties = "", must(json.Marshal(m.Properties))
		c.add(window)
	}
}

func (c *Cloud) seedPool(cl *cluster, spec scenario.Pool) {
	p := &pool{Pool: spec, cluster: cl, group: cl.ResourceGroup, subnet: c.subnetOf(cl, spec.Subnet), size: c.offerSize(spec.Size), version: WithPatch(spec.Version)}
	p.names, p.boots = c.stream(p.fullName()+" names"), c.stream(p.fullName()+" boots")
	p.suffix = fmt.Sprint(10_000_000 + p.names.IntN(90_000_000))
	switch {
	case p.Kind.AKS():
		p.image, p.group = c.aksImage(), cl.NodeResourceGroup
	case p.Kind == scenario.Karpenter:
		p.image, p.group = c.offerImage(aksCommunityImage), cl.NodeResourceGroup
	default:
		p.image = c.offerImage(cmp.Or(p.Image, c.defaultGalleryImage()))
	}
	if cl.Network == scenario.PodSubnet && p.runsAKSImage() {
		p.podSubnet = c.subnetOf(cl, scenario.PodSubnetName)
	}
	if p.imageVersion = p.image.latest(); p.Outdated {
		p.imageVersion = p.image.previous()
	}
	c.addGroup(p.Subscription, p.group, p.Location)
	cl.pools, c.pools = append(cl.pools, p), append(c.pools, p)

	if p.Kind.AKS() || p.Owner == scenario.FlexNodes {
		c.seedAgentPool(p)
	}
	switch p.Kind {
	case scenario.AKSScaleSet:
		name := "aks-" + p.Name + "-" + p.suffix + "-vmss"
		c.newScaleSet(p, name, merged(p.Tags, map[string]string{
			"aks-managed-poolName": p.Name, "aks-managed-orchestrator": "Kubernetes:" + p.version,
			"aks-managed-creationSource": "vmssclient-" + name, "aks-managed-resourceNameSuffix": p.suffix,
		}))
	case scenario.ScaleSet:
		c.newScaleSet(p, strings.ToLower(strings.ReplaceAll(cl.Name, "_", "-"))+"-"+p.Name, merged(p.Tags))
	}
	for i := range p.Count {
		c.seedMachine(p, i)
	}
	c.seeded[p] = slices.Clone(p.vms)
	for _, vm := range slices.Clone(p.vms[p.Count-p.NoVM:]) {
		c.discount(vm)
		c.removeVM(vm)
	}
}

func (c *Cloud) seedAgentPool(p *pool) {
	p.agent = &agentPool{envelope: newEnvelope(p.cluster.doc.ID+"/agentPools/"+p.Name, "", c.started.Add(-p.Age)), pool: p}
	a := &p.agent.Properties
	a.Type, a.Mode, a.ProvisioningState, a.PowerState, a.UpgradeStrategy = "VirtualMachines", p.mode(), stateSucceeded, running, "Rolling"
	switch p.Kind {
	case scenario.AKSMachines:
		a.Mode = "Machines"
	case scenario.Foreign:
		a.Type = "FlexNodes"
	case scenario.AKSScaleSet:
		a.Type = "VirtualMachineScaleSets"
	}
	if p.rolledByAKS() {
		p.agent.wanted = []sizeCount{{p.size.name, p.Count}}
		a.OSDiskSizeGB, a.OSDiskType, a.OSType, a.OSSKU, a.ScaleDownMode = cmp.Or(p.OSDiskSizeGB, 128), "Managed", "Linux", cmp.Or(p.OSSKU, "Ubuntu"), "Delete"
		if p.EphemeralOSDisk {
			a.OSDiskType = "Ephemeral"
		}
		a.MaxPods, a.AvailabilityZones = p.MaxPods, p.Zones
		a.VnetSubnetID, a.PodSubnetID = p.statedSubnets()
		a.OrchestratorVersion, a.CurrentOrchestratorVersion = minorOf(p.version), p.version
		own := UpgradeSettings(p.UpgradeSettings)
		own.MaxSurge, own.MaxUnavailable = cmp.Or(own.MaxSurge, "10%"), cmp.Or(own.MaxUnavailable, "0")
		a.UpgradeSettings = &own
		if p.Spot {
			a.ScaleSetPriority, a.ScaleSetEvictionPolicy, a.UpgradeSettings = "Spot", "Delete", &UpgradeSettings{}
		}
	}
	c.add(p.agent)
}

// seedMachine adds the pool's ith machine. The last ones are those in trouble.
func (c *Cloud) seedMachine(p *pool, i int) {
	zone := ""
	if len(p.Zones) > 0 {
		zone = p.Zones[i%len(p.Zones)]
	}
	// Older first, and spread over a tenth of their age.
	created := c.started.Add(-p.Age - p.Age/10/time.Duration(p.Count)*time.Duration(p.Count-1-i)).Truncate(time.Second)
	var vm *virtualMachine
	if p.Kind == scenario.AKSMachines {
		entry, template := c.likeMachine(p, zone)
		m, _ := c.addMachine(p, entry, template, created) // Nothing is refused in the past.
		c.settleMachine(m, nil)
		vm = m.vm
	} else {
		vm = c.buildMember(p, p.size, zone, created)
	}
	c.setState(vm, stateSucceeded, powerRunning)
	if p.Kind == scenario.VMs {
		extension := &generic{envelope: newEnvelope(vm.ID+"/extensions/AzureMonitorLinuxAgent", vm.Location, created)}
		extension.Properties = []byte(`{"publisher":"Microsoft.Azure.Monitor","type":"AzureMonitorLinuxAgent","provisioningState":"Succeeded"}`)
		extension.Tags = merged(vm.Tags)
		c.add(extension)
	}

	host := c.host(vm)
	host.ReadyDelay, host.Since, host.DownSince = 0, created, c.started.Add(-min(troubleAge, p.Age))
	switch fromEnd := p.Count - 1 - i; {
	case fromEnd < p.NoVM:
		host.Claim = nil
	case fromEnd < p.NoVM+p.NoNode:
		return
	case fromEnd < p.NoVM+p.NoNode+p.Stopped:
		c.deallocate(vm)
	case fromEnd >= p.NoVM+p.NoNode+p.Stopped+p.NotReady:
		host.DownSince, vm.joined = time.Time{}, true
	}
	vm.hasNode = true
	p.cluster.seeded = append(p.cluster.seeded, host)
}

// likeMachine describes one more machine like those that a Machines pool starts with.
func (c *Cloud) likeMachine(p *pool, zone string) (batchEntry, machineProperties) {
	entry := batchEntry{Tags: merged(p.Tags)}
	for entry.MachineName == "" || find[*machine](c, p.agent.ID+"/machines/"+entry.MachineName) != nil {
		entry.MachineName = p.Name[:min(len(p.Name), 12)] + "-" + randomLetters(p.names, 5)
	}
	if zone != "" {
		entry.Zones = []string{zone}
	}
	t := machineProperties{NodeImageVersion: aksImagePrefix + p.imageVersion, Mode: p.mode()}
	t.Hardware.VMSize = p.size.name
	t.Network.VnetSubnetID, t.Network.PodSubnetID = p.statedSubnets()
	t.OperatingSystem.OSType, t.OperatingSystem.OSSKU, t.OperatingSystem.OSDiskType, t.OperatingSystem.OSDiskSizeGB = "Linux", "Ubuntu", "Managed", 128
	k := &t.Kubernetes
	k.OrchestratorVersion, k.CurrentOrchestratorVersion, k.NodeLabels, k.NodeTaints, k.MaxPods = minorOf(p.version), p.version, p.Labels, p.Taints, p.MaxPods
	if p.Spot {
		t.Priority = "Spot"
	}
	return entry, t
}

func (c *Cloud) seedLeak(cl *cluster, leak scenario.LeakedNICs, index int) {
	s, names := c.subnetOf(cl, leak.Subnet), c.stream(fmt.Sprint(cl.Name, " leak ", index))
	subscription, created := s.network.subscription, c.started.Add(-leak.Age)
	for made := 0; made < leak.Count; {
		group, name := cl.NodeResourceGroup, leak.Pool+"-"+randomLetters(names, 5)
		var tags map[string]string
		switch leak.Origin {
		case scenario.FromKarpenter:
			name, tags = "aks-"+name, karpenterTags(cl.Name, leak.Pool)
		case scenario.FromFleettui:
			group, name = cl.ResourceGroup, name+"-nic"
			tags = map[string]string{tagCluster: cl.Name, tagPool: leak.Pool, tagCreated: created.Format(time.RFC3339)}
		case scenario.FromNobody:
			name += "-nic"
		case scenario.FromPrivateEndpoint:
			name += ".nic." + c.guid()
		}
		if cl.SelfManaged || subscription != cl.Subscription {
			group = cl.ResourceGroup
		}
		id := resourceID(subscription, group, typeNIC, name)
		if find[resource](c, id) != nil {
			continue
		}
		made++
		nic := c.newNIC(id, s, 1, merged(tags, leak.Tags), created)
		if endpoint, _, isEndpoint := strings.Cut(name, ".nic."); isEndpoint {
			nic.ManagedBy = resourceID(subscription, group, "Microsoft.Network/privateEndpoints", endpoint)
			nic.Properties.PrivateEndpoint = &reference{nic.ManagedBy}
		}
	}
}

func (c *Cloud) seedGraph() error {
	c.HideFromGraph(c.scn.GraphHides...)
	for i, document := range c.scn.GraphShows {
		if err := c.ShowInGraph(document); err != nil {
			return c.scn.MistakeAt(fmt.Sprintf("graphShows[%d]", i), err)
		}
	}
	return nil
}
