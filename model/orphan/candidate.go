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
func (s Candidate) Kind() model.OrphanKind {
	switch {
	case s.VM != nil:
		return model.OrphanVM
	case s.NIC != nil:
		return model.OrphanNIC
	case s.Disk != nil:
		return model.OrphanDisk
	case s.IP != nil:
		return model.OrphanIP
	}
	return model.OrphanNode
}

// Resource is the suspect in Azure. For a Node it stands for the VM that the Node names.
func (s Candidate) Resource() model.Resource {
	switch {
	case s.VM != nil:
		return s.VM.Resource
	case s.NIC != nil:
		return s.NIC.Resource
	case s.Disk != nil:
		return s.Disk.Resource
	case s.IP != nil:
		return s.IP.Resource
	}
	return model.Resource{ID: model.ProviderVM(s.Node.ProviderID), Name: s.Node.Name, Created: s.Node.Created}
}

// AttachedTo is the VM, NIC or other resource that holds the suspect, or "".
func (s Candidate) AttachedTo() model.ID {
	switch {
	case s.NIC != nil:
		return s.NIC.VM
	case s.Disk != nil:
		return s.Disk.VM
	case s.IP != nil:
		return s.IP.AttachedTo.Parent()
	}
	return ""
}

// Parts lists what hangs on the suspect, and can go only after it.
func (s Candidate) Parts() []model.ID {
	switch {
	case s.VM != nil && s.VM.OSDisk != "":
		return append([]model.ID{s.VM.OSDisk}, s.VM.NICs...)
	case s.VM != nil:
		return s.VM.NICs
	case s.NIC != nil:
		return s.NIC.PublicIPs
	}
	return nil
}

// Revision differs once the suspect has been changed, or replaced under its name.
func (s Candidate) Revision() string {
	switch {
	case s.VM != nil:
		return s.VM.UID
	case s.Node != nil:
		return s.Node.UID
	case s.Disk != nil: // disks have no ETag
		return s.Disk.Created.Format(time.RFC3339) + " " + s.Disk.Detached.Format(time.RFC3339)
	}
	return s.Resource().ETag
}

// Born is when the suspect itself says that it was made, and how it says so.
func (s Candidate) Born() (time.Time, string) {
	resource := s.Resource()
	if tagged, err := time.Parse(time.RFC3339, resource.Tags.Get(model.TagCreated)); err == nil && tagged.After(resource.Created) {
		return tagged, "by its " + model.TagCreated + " tag"
	}
	if s.Node != nil {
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

// Exclusion says why the suspect is never an orphan whoever made it, or is "".
// Being attached is not among the reasons, since that can end with its holder.
func (s Candidate) Exclusion() string {
	switch {
	case s.NIC != nil && s.NIC.HeldBy != "":
		return "it belongs to " + s.NIC.HeldBy
	case s.IP != nil && s.IP.HeldBy != "":
		return "it belongs to " + s.IP.HeldBy
	case s.IP != nil && s.IP.Tags.Get("k8s-azure-service") != "":
		return "it belongs to Kubernetes Service " + s.IP.Tags.Get("k8s-azure-service")
	case s.IP != nil && hasTag(s.IP.Tags, "aks-managed-type", "k8s-azure-service"):
		return "it belongs to the cluster's load balancer"
	case s.Disk != nil:
		return diskExclusion(s.Disk)
	case s.VM != nil:
		return vmExclusion(s.VM)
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
