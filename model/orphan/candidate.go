package orphan

import (
	"regexp"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// Candidate is something that may be an orphan. Exactly one field is set.
type Candidate struct {
	VM   *model.VM
	NIC  *model.NIC
	Disk *model.Disk
	IP   *model.PublicIP
	Node *model.Node
}

// Candidates lists the standalone VMs, NICs, disks and public IPs.
func Candidates(r model.Resources) []Candidate {
	var all []Candidate
	for _, vm := range r.VMs {
		if strings.Count(string(vm.ID), "/") == 8 { // an instance's ID is longer
			all = append(all, Candidate{VM: vm})
		}
	}
	for _, nic := range r.NICs {
		all = append(all, Candidate{NIC: nic})
	}
	for _, disk := range r.Disks {
		all = append(all, Candidate{Disk: disk})
	}
	for _, ip := range r.PublicIPs {
		all = append(all, Candidate{IP: ip})
	}
	return all
}

// Kind says which field is set.
func (c Candidate) Kind() model.OrphanKind {
	switch {
	case c.VM != nil:
		return model.OrphanVM
	case c.NIC != nil:
		return model.OrphanNIC
	case c.Disk != nil:
		return model.OrphanDisk
	case c.IP != nil:
		return model.OrphanIP
	}
	return model.OrphanNode
}

// Resource is the candidate in Azure. For a Node it stands for the VM that the Node names.
func (c Candidate) Resource() model.Resource {
	switch {
	case c.VM != nil:
		return c.VM.Resource
	case c.NIC != nil:
		return c.NIC.Resource
	case c.Disk != nil:
		return c.Disk.Resource
	case c.IP != nil:
		return c.IP.Resource
	}
	return model.Resource{ID: model.ProviderVM(c.Node.ProviderID), Name: c.Node.Name, Created: c.Node.Created}
}

// Meter is what Azure bills for the candidate. NICs and Nodes cost nothing.
func (c Candidate) Meter() model.Meter {
	switch {
	case c.VM != nil:
		return c.VM.Meter()
	case c.Disk != nil:
		return c.Disk.Meter()
	case c.IP != nil:
		return c.IP.Meter()
	}
	return model.Meter{Kind: model.MeterFree}
}

// AttachedTo is the VM, NIC or other resource that holds the candidate, or "".
func (c Candidate) AttachedTo() model.ID {
	switch {
	case c.NIC != nil:
		return c.NIC.VM
	case c.Disk != nil:
		return c.Disk.VM
	case c.IP != nil:
		return c.IP.AttachedTo.Parent()
	}
	return ""
}

// Parts lists what hangs on the candidate, and can go only after it.
func (c Candidate) Parts() []model.ID {
	switch {
	case c.VM != nil && c.VM.OSDisk != "":
		return append([]model.ID{c.VM.OSDisk}, c.VM.NICs...)
	case c.VM != nil:
		return c.VM.NICs
	case c.NIC != nil:
		return c.NIC.PublicIPs
	}
	return nil
}

// Revision differs once the candidate has been changed, or replaced under its name.
func (c Candidate) Revision() string {
	switch {
	case c.VM != nil:
		return c.VM.UID
	case c.Node != nil:
		return c.Node.UID
	case c.Disk != nil: // disks have no ETag
		return c.Disk.Created.Format(time.RFC3339) + " " + c.Disk.Detached.Format(time.RFC3339)
	}
	return c.Resource().ETag
}

// Born is when the candidate itself says that it was made, and how it says so.
func (c Candidate) Born() (time.Time, string) {
	resource := c.Resource()
	if tagged, err := time.Parse(time.RFC3339, resource.Tags.Get(model.TagCreated)); err == nil && tagged.After(resource.Created) {
		return tagged, "by its " + model.TagCreated + " tag"
	}
	if c.Node != nil {
		return resource.Created, "by its creation time"
	}
	return resource.Created, "by Azure's creation time"
}

// partName matches the ways in which provisioners name a VM's parts after it.
var partName = regexp.MustCompile(`^(?:pip-)?(.+?)(?:[-_]nic(?:-?\d+)?|vmnic|[-_]os(?:-?disk.*)?|[-_](?:p|public-?)?ip)?$`)

// machineName is the lower-cased name of the VM that a resource was made for, or its own.
func machineName(resource string) string {
	return partName.ReplaceAllString(strings.ToLower(resource), "$1")
}

// machineNames adds to machineName the reading of Cluster API's NAME-public-nic.
func machineNames(resource string) []string {
	name := machineName(resource)
	return model.AppendNew([]string{name}, strings.TrimSuffix(name, "-public"))
}

// MachinesPoolOf is the Machines-mode pool for whose VM AKS named a resource, or "".
func MachinesPoolOf(resource string) string {
	if match := join.AKSName.FindStringSubmatch(machineName(resource)); match != nil && match[3] == "vm" {
		return match[1]
	}
	return ""
}

// Exclusion says why the candidate is never an orphan whoever made it, or is "".
// Being attached is not among the reasons, since that can end with its holder.
func (c Candidate) Exclusion() string {
	switch {
	case c.NIC != nil && c.NIC.HeldBy != "":
		return "it belongs to " + c.NIC.HeldBy
	case c.IP != nil && c.IP.HeldBy != "":
		return "it belongs to " + c.IP.HeldBy
	case c.IP != nil && c.IP.Tags.Get("k8s-azure-service") != "":
		return "it belongs to Kubernetes Service " + c.IP.Tags.Get("k8s-azure-service")
	case c.IP != nil && hasTag(c.IP.Tags, "aks-managed-type", "k8s-azure-service"):
		return "it belongs to the cluster's load balancer"
	case c.Disk != nil:
		return diskExclusion(c.Disk)
	case c.VM != nil:
		return vmExclusion(c.VM)
	}
	return ""
}

func diskExclusion(disk *model.Disk) string {
	name := strings.ToLower(disk.Name)
	switch {
	case hasTag(disk.Tags, "kubernetes.io-created-for-", "k8s-azure-created-by"):
		return strings.TrimSpace("it is the disk of persistent volume " + disk.Tags.Get("kubernetes.io-created-for-pv-name"))
	case strings.HasSuffix(name, "-asrreplica") || strings.HasPrefix(name, "ms-asr-") || strings.HasPrefix(name, "asrseeddisk-") ||
		hasTag(disk.Tags, "asr-replicadisk", "asrseeddisk", "rsvaultbackup"):
		return "it belongs to Site Recovery or Backup"
	case disk.OS == "":
		return "it is a data disk, and only OS disks are swept"
	case disk.VM == "" && !strings.EqualFold(disk.DiskState, "Unattached"):
		return "its state is " + disk.DiskState + ", not Unattached"
	}
	return ""
}

func vmExclusion(vm *model.VM) string {
	switch {
	case vm.ScaleSet != "":
		return "it belongs to scale set " + vm.ScaleSet.Name()
	case vm.Tags.Owners().AgentPool != "" || join.AKSName.MatchString(vm.Name) || hasTag(vm.Tags, "aksmachine_nodeclaim"):
		return "AKS owns it; remove it with fleettui delete"
	case vm.Power != "" && vm.Power != model.PowerRunning && vm.Power != "starting" && vm.State != model.StateFailed:
		return "someone has stopped it (" + vm.Power + ")"
	}
	return ""
}

// hasTag reports whether the name or value of some tag holds one of the lower-case texts.
func hasTag(tags model.Tags, texts ...string) bool {
	for name, value := range tags {
		for _, text := range texts {
			if strings.Contains(strings.ToLower(name+"="+value), text) {
				return true
			}
		}
	}
	return false
}
