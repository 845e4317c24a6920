package join

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// likelihood is how well the evidence says that a Node runs on a VM.
type likelihood int

const (
	ruledOut   likelihood = iota
	possible              // nothing says so or rules it out, or the evidence disagrees
	oneAgrees             // the host name or the address
	bothAgree             // the host name and the address
	uuidAgrees            // the system UUID is the vmId
)

// identity is what one side, a VM or a Node, says of the machine that it is. Text is lower-cased, and empty is unknown.
type identity struct {
	key       model.ID // the VM that it is or names
	uuid      string   // see CanonicalUUID
	hosts     []string // short host names; the first is the surest
	addresses []string
	created   time.Time
	region    string
	pool      string // fleettui's pool
	agentPool string
}

type vmIdentity struct {
	identity
	name      string // of the resource
	setPrefix string // the computerNamePrefix of its scale set
}

type nodeIdentity struct {
	identity
	node         *model.Node
	ready        bool
	notAzure     bool
	controlPlane bool
}

func identifyVM(r *Row) vmIdentity {
	vm, aks := cmp.Or(r.VM, &noVM), cmp.Or(r.AKS, &noAKS)
	tags := r.Tags().Owners()
	v := vmIdentity{name: strings.ToLower(vm.Name), identity: identity{
		key: r.VMKey, uuid: CanonicalUUID(vm.UID), addresses: vm.Addresses, created: cmp.Or(vm.Created, aks.Created),
		region: strings.ToLower(vm.Location), pool: strings.ToLower(tags.Pool), agentPool: strings.ToLower(cmp.Or(r.listedIn, tags.AgentPool)),
	}}
	if r.NIC != nil {
		v.addresses = slices.Concat(v.addresses, r.NIC.Addresses)
	}
	v.addHosts(vm.ComputerName, aks.NodeName, vm.Name)
	if r.VM == nil && aks.NodeName == "" {
		v.addHosts(aks.Name)
	}
	if !IsInstance(r.VMKey) {
		v.addHosts(r.ID.Name())
	}
	if r.ScaleSetID() != "" {
		v.setPrefix = instancePrefix(ShortHost(vm.ComputerName))
	}
	return v
}

func identifyNode(entry Keyed[model.Node]) *nodeIdentity {
	node, labels := entry.Value, entry.Value.Labels
	n := &nodeIdentity{node: node, ready: node.Ready(), identity: identity{
		key: entry.Key, uuid: CanonicalUUID(node.SystemUUID), created: node.Created,
		region: strings.ToLower(labels["topology.kubernetes.io/region"]), pool: strings.ToLower(labels[model.LabelPool]), agentPool: strings.ToLower(labels[model.LabelAgentPool]),
	}}
	if node.Address != "" {
		n.addresses = append([]string{node.Address}, node.OtherAddresses...)
	}
	n.addHosts(node.Hostname, node.Name, labels["kubernetes.io/hostname"])
	if entry.Key == "" {
		n.addHosts(model.ProviderName(node.ProviderID)) // as in rke2://NAME and Gardener's azure:///REGION/NAME
	}
	n.notAzure = model.IsOtherProvider(node.ProviderID) || IsVirtual(node)
	for _, role := range []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"} {
		_, has := labels[role]
		n.controlPlane = n.controlPlane || has
	}
	return n
}

// IsVirtual reports whether the Node is a virtual kubelet or a KWOK node, and so has no VM.
func IsVirtual(node *model.Node) bool {
	return node.VirtualKubelet() || node.Annotations["kwok.x-k8s.io/node"] != ""
}

func (i *identity) addHosts(names ...string) {
	for _, name := range names {
		if isAddress(name) {
			i.addresses = model.AppendNew(slices.Clip(i.addresses), name)
		} else if host := ShortHost(name); host != "" && host != "localhost" {
			i.hosts = model.AppendNew(i.hosts, host)
		}
	}
}

func isAddress(name string) bool {
	if name == "" || name[0] > '9' {
		return false
	}
	_, err := netip.ParseAddr(name)
	return err == nil
}

// ShortHost is a host name without its domain, as a Node's name would spell it.
func ShortHost(name string) string {
	name, _, _ = strings.Cut(name, ".")
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

// instancePrefix drops the six characters that a scale set adds to its computerNamePrefix.
func instancePrefix(host string) string { return host[:max(len(host)-6, 0)] }

// CanonicalUUID is one spelling for both byte orders of a UUID, since a generation 1 VM's firmware
// swaps the first three fields of its vmId. It is "" for a malformed UUID or a firmware's filler.
func CanonicalUUID(text string) string {
	hex := strings.ToLower(strings.ReplaceAll(strings.Trim(text, "{} \n"), "-", ""))
	if len(hex) != 32 || strings.Trim(hex, "0123456789abcdef") != "" || strings.Trim(hex, "0") == "" || strings.Trim(hex, "f") == "" {
		return ""
	}
	return min(hex, hex[6:8]+hex[4:6]+hex[2:4]+hex[:2]+hex[10:12]+hex[8:10]+hex[14:16]+hex[12:14]+hex[16:])
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

// predates reports whether a time from the API server is surely before one from Azure.
func predates(node, vm time.Time) bool {
	const clockSkew = 5 * time.Second
	return !node.IsZero() && node.Add(clockSkew).Before(vm)
}

// weigh compares a VM with a Node whose providerID does not name it.
func weigh(v *vmIdentity, n *nodeIdentity) likelihood {
	switch {
	case v.uuid != "" && v.uuid == n.uuid:
		return uuidAgrees
	case n.notAzure:
		return ruledOut
	}
	host, address := overlap(v.hosts, n.hosts), overlap(v.addresses, n.addresses)
	otherAddress := !address && len(v.addresses) > 0 && len(n.addresses) > 0
	// A scale set's VM has two forms of ID, which share its resource group and its name.
	otherForm := n.key != "" && n.key.Name() == v.name && model.GroupOf(n.key) == model.GroupOf(v.key)
	otherVM := differ(v.key, n.key) && !otherForm
	older := predates(n.created, v.created)

	switch {
	case !n.ready && older: // an earlier VM's, whose name or address has been reused
		return ruledOut
	case differ(v.uuid, n.uuid):
		// A kubelet in a container has a UUID of its own, so that alone does not outweigh the name.
		if host && n.ready && !otherVM && !otherAddress {
			return possible
		}
		return ruledOut
	case otherForm:
		return bothAgree
	case !host && !address:
		if otherVM || belongsElsewhere(v, n) {
			return ruledOut
		}
		return possible
	case otherVM, otherAddress, differ(v.pool, n.pool), differ(v.agentPool, n.agentPool), !host && older:
		return possible
	case host && address:
		return bothAgree
	}
	return oneAgrees
}

// belongsElsewhere rules out a Node that shares nothing with the VM. Another address
// or name does not do so, since a kubelet can be given any.
func belongsElsewhere(v *vmIdentity, n *nodeIdentity) bool {
	switch {
	case differ(v.pool, n.pool), differ(v.agentPool, n.agentPool), differ(v.region, n.region):
		return true
	case v.agentPool != "" && n.agentPool == "" && n.uuid != "": // a real kubelet that AKS did not start
		return true
	case v.setPrefix != "" && slices.ContainsFunc(n.hosts, func(host string) bool { return instancePrefix(host) == v.setPrefix }):
		return true // another instance of its scale set
	}
	return n.controlPlane && n.pool == ""
}

// outlived reports whether a Node that names the VM's ID was an earlier VM's. Scale sets reuse instance IDs.
func outlived(node *model.Node, vm *model.VM) bool {
	return vm != nil && predates(node.Created, vm.Created) && differ(CanonicalUUID(node.SystemUUID), CanonicalUUID(vm.UID))
}
