package arm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	batchHeader = "BatchPutMachine"
	maxBatch    = 50
)

var linuxMachineName = regexp.MustCompile(`^[a-zA-Z0-9][-_a-zA-Z0-9]{0,33}$`)

// batchEntry is all that can differ between the machines of one PUT.
type batchEntry struct {
	MachineName string            `json:"machineName"`
	Zones       []string          `json:"zones"`
	Tags        map[string]string `json:"tags"`
}

// machinesOf returns a pool's machines in the order of their IDs. Those of an ordinary pool tell little more than their VM.
func (c *Cloud) machinesOf(p *pool) []*machine {
	machines := slices.Clone(p.agent.machines)
	for _, vm := range p.vms {
		if vm.machine == nil {
			m := &machine{envelope: newEnvelope(p.agent.ID+"/machines/"+vm.machineName(), "", vm.created)}
			m.Zones = vm.Zones
			c.locate(m, vm)
			machines = append(machines, m)
		}
	}
	slices.SortFunc(machines, func(a, b *machine) int { return strings.Compare(a.key, b.key) })
	return machines
}

func (c *Cloud) locate(m *machine, vm *virtualMachine) {
	m.Properties.ResourceID = vm.ID
	m.Properties.Network.IPAddresses = []map[string]string{{"ip": c.privateIP(vm), "family": "IPv4"}}
}

func (c *Cloud) listMachines(r *call, p *pool) (reply, *failure) {
	return serveList(c, r, c.machinesOf(p))
}

func (c *Cloud) getMachine(r *call, p *pool) (reply, *failure) {
	if m := find[*machine](c, r.id); m != nil {
		return ok(render(m, withInstanceView))
	}
	for _, m := range c.machinesOf(p) {
		if m.key == r.key {
			return ok(render(m, plain))
		}
	}
	return reply{}, notFound(r.address)
}

func (c *Cloud) putMachine(r *call, p *pool) (reply, *failure) {
	if p.Kind != scenario.AKSMachines {
		return reply{}, badRequest("BadRequest", "Machines can be put only in an agent pool of mode Machines, which %s is not.", p.Name)
	}
	var body machine
	existing := cmp.Or(find[*machine](c, r.id), &machine{})
	if f := cmp.Or(r.decodeUpdate(&body, existing.Properties.ETag), checkTags(body.Properties.Tags)); f != nil {
		return reply{}, f
	}
	batched := r.Header.Get(batchHeader) != ""
	if existing.ID != "" && !batched {
		return c.retagMachine(r, existing, &body)
	}
	if f := c.completeTemplate(p, &body.Properties); f != nil {
		return reply{}, f
	}
	if batched {
		return c.putBatch(r, p, body.Properties)
	}
	entry := batchEntry{r.name, body.Zones, body.Properties.Tags}
	if f := c.checkEntry(p, entry); f != nil {
		return reply{}, f
	}
	m, op := c.startMachine(p, entry, body.Properties)
	r.track(op, p.Location)
	return r.serve(http.StatusCreated, m)
}

// completeTemplate checks what the machines of a PUT share, and fills in AKS's defaults.
func (c *Cloud) completeTemplate(p *pool, t *machineProperties) *failure {
	s, known := c.sizes[strings.ToLower(t.Hardware.VMSize)]
	version, versionFailure := p.cluster.nodeVersion(t.Kubernetes.OrchestratorVersion)
	t.NodeImageVersion = cmp.Or(t.NodeImageVersion, aksImagePrefix+p.image.latest())
	imageVersion, isAKSImage := strings.CutPrefix(t.NodeImageVersion, aksImagePrefix)
	switch {
	case !known || c.restricted(p.offering(s, "")):
		return sizeNotSupported(t.Hardware.VMSize, p.Location)
	case versionFailure != nil:
		return versionFailure
	case !isAKSImage || !p.image.has(imageVersion):
		return invalidParameter("The node image version '%s' was not found.", t.NodeImageVersion)
	case t.Network.VnetSubnetID != "" && c.subnets[strings.ToLower(t.Network.VnetSubnetID)] == nil:
		return invalidParameter("The subnet '%s' was not found.", t.Network.VnetSubnetID)
	case p.podSubnet != nil && t.Network.PodSubnetID == "":
		return invalidParameter("Either all nodes of a cluster have a pod subnet, or none.")
	case !slices.Contains([]string{"", "Regular", "Spot"}, t.Priority) || !slices.Contains([]string{"", "System", "User"}, t.Mode):
		return invalidParameter("The priority must be Regular or Spot, and the mode System or User.")
	case !slices.Contains([]string{"", "Managed", "Ephemeral"}, t.OperatingSystem.OSDiskType):
		return invalidParameter("The OS disk type must be Managed or Ephemeral.")
	case t.Kubernetes.MaxPods < 0 || t.Kubernetes.MaxPods > 250:
		return invalidParameter("maxPods cannot be over 250.")
	}
	t.Hardware.VMSize, t.Mode = s.name, cmp.Or(t.Mode, p.mode())
	if t.Priority != "Spot" {
		t.Priority = ""
	}
	k, os := &t.Kubernetes, &t.OperatingSystem
	k.OrchestratorVersion, k.CurrentOrchestratorVersion, k.MaxPods = cmp.Or(k.OrchestratorVersion, minorOf(version)), version, cmp.Or(k.MaxPods, p.MaxPods)
	os.OSType, os.OSSKU, os.OSDiskType, os.OSDiskSizeGB = cmp.Or(os.OSType, "Linux"), cmp.Or(os.OSSKU, "Ubuntu"), cmp.Or(os.OSDiskType, "Managed"), cmp.Or(os.OSDiskSizeGB, 128)
	return checkNodeMarks(k.NodeLabels, k.NodeTaints)
}

func (c *Cloud) checkEntry(p *pool, entry batchEntry) *failure {
	switch {
	case !linuxMachineName.MatchString(entry.MachineName):
		return invalidParameter("The machine name '%s' must be up to 34 letters, digits, hyphens and underscores.", entry.MachineName)
	case len(entry.Zones) > 1:
		return invalidParameter("A machine can be in one zone only.")
	case find[*machine](c, p.agent.ID+"/machines/"+entry.MachineName) != nil:
		return badRequest("MachineAlreadyExists", "Machine '%s' already exists.", entry.MachineName)
	}
	return checkTags(entry.Tags)
}

// putBatch starts every machine that it can. Those that a failure does not list have started.
func (c *Cloud) putBatch(r *call, p *pool, template machineProperties) (reply, *failure) {
	var header struct {
		BatchMachines []batchEntry `json:"batchMachines"`
	}
	err := json.Unmarshal([]byte(r.Header.Get(batchHeader)), &header)
	switch {
	case c.scn.Azure.RefuseBatches:
		return reply{}, badRequest("BadRequest", "The %s header is not supported for this caller.", batchHeader)
	case err != nil || len(header.BatchMachines) > maxBatch:
		return reply{}, badRequest("BadRequest", "The %s header must be JSON that lists at most %d machines.", batchHeader, maxBatch)
	case !slices.ContainsFunc(header.BatchMachines, func(e batchEntry) bool { return e.MachineName == r.name }):
		return reply{}, badRequest("BadRequest", "The %s header must list the machine in the URL, '%s'.", batchHeader, r.name)
	}
	var refused []*failure
	crashed := false
	for _, entry := range header.BatchMachines {
		f := c.checkEntry(p, entry)
		if f == nil {
			if m := c.befall(p, scenario.BatchRejected, scenario.BatchCrashed); m.Kind == scenario.BatchCrashed {
				f, crashed = fail(http.StatusInternalServerError, cmp.Or(m.Code, "InternalOperationError"), "An internal error occurred."), true
			} else if m.Kind != "" {
				f = badRequest(cmp.Or(m.Code, "InvalidParameter"), "Machine '%s' was refused.", entry.MachineName)
			}
		}
		if f != nil {
			f.Target = entry.MachineName
			refused = append(refused, f)
		} else {
			c.startMachine(p, entry, template)
		}
	}
	switch {
	case crashed:
		details := must(json.Marshal(map[string][]*failure{"details": refused}))
		return reply{}, fail(http.StatusInternalServerError, "BatchMachineInternalServerError", "%s", details)
	case len(refused) > 0:
		return reply{}, badRequest("BatchMachineClientError", "%d of %d machines could not be created.", len(refused), len(header.BatchMachines)).because(refused...)
	}
	return r.serve(http.StatusOK, c.resources[r.key])
}

// addMachine stores a machine and, if Compute and Network would accept it, its VM.
func (c *Cloud) addMachine(p *pool, entry batchEntry, template machineProperties, created time.Time) (*machine, *failure) {
	m := &machine{envelope: newEnvelope(p.agent.ID+"/machines/"+entry.MachineName, "", created), Properties: template}
	name := fmt.Sprintf("aks-%s-%s-%s-vm", p.Name, entry.MachineName, p.suffix)
	t := &m.Properties
	m.Zones, t.Tags, t.ProvisioningState, t.Status = entry.Zones, entry.Tags, stateCreating, machineStatus{CreationTimestamp: m.created}
	t.ResourceID, t.Network.IPAddresses = resourceID(p.Subscription, p.group, typeVM, name), nil
	p.agent.machines = append(p.agent.machines, m)
	c.add(m)

	b := blueprint{
		name: name, tags: c.machineVMTags(p, m), created: created,
		offer:   p.offering(c.offerSize(t.Hardware.VMSize), m.zone()),
		subnet:  cmp.Or(c.subnets[strings.ToLower(t.Network.VnetSubnetID)], p.subnet),
		profile: p.profile(strings.TrimPrefix(t.NodeImageVersion, aksImagePrefix), t.Priority == "Spot"),
		kubelet: kubeletSettings{version: t.Kubernetes.CurrentOrchestratorVersion, labels: t.Kubernetes.NodeLabels, taints: t.Kubernetes.NodeTaints, maxPods: t.Kubernetes.MaxPods},
	}
	b.offer.spot = b.profile.spot()
	if !created.Before(c.started) { // Those that the scenario starts with were made when there was room.
		if f := cmp.Or(c.checkOffering(b.offer, 1), p.checkAddresses(b.subnet, b.kubelet.maxPods, 1)); f != nil {
			return m, f
		}
	}
	m.vm = c.build(p, b)
	m.vm.machine, t.Kubernetes.NodeName = m, m.vm.node
	c.locate(m, m.vm)
	return m, nil
}

func (c *Cloud) machineVMTags(p *pool, m *machine) map[string]string {
	if c.scn.Azure.BareMachineVMs {
		return merged(m.Properties.Tags)
	}
	return merged(m.Properties.Tags, map[string]string{"aks-managed-poolName": p.Name})
}

// startMachine creates a machine. Whatever Compute has against it comes later, in its status.
func (c *Cloud) startMachine(p *pool, entry batchEntry, template machineProperties) (*machine, *operation) {
	m, refusal := c.addMachine(p, entry, template, time.Now())
	op := c.newOperation(m)
	done := func(f *failure) {
		if m.Properties.ProvisioningState == stateDeleting {
			op.finish(preempted())
			return
		}
		c.settleMachine(m, f)
		op.finish(m.Properties.Status.ProvisioningError)
	}
	if refusal != nil {
		c.after(c.aksPause(), func() { done(refusal) })
	} else {
		c.provision(m.vm, done)
	}
	return m, op
}

func (c *Cloud) settleMachine(m *machine, f *failure) {
	m.Properties.ProvisioningState, m.Properties.Status.DriftAction = stateSucceeded, "Synced"
	if f != nil {
		wrapped := fail(http.StatusConflict, "FailedToCreateOrUpdateVirtualMachine", "Failed to create or update the virtual machine of machine %s.", m.Name)
		if f.Code != "InvalidAvailabilityZone" { // AKS gives no details for a bad zone.
			wrapped.because(f)
		}
		m.Properties.ProvisioningState, m.Properties.Status.ProvisioningError = stateFailed, wrapped
	}
	c.touch(m)
}

// retagMachine serves a PUT of a machine that exists. Only its tags can change.
func (c *Cloud) retagMachine(r *call, m, body *machine) (reply, *failure) {
	had, wants := &m.Properties, body.Properties
	switch {
	case had.ProvisioningState != stateSucceeded && had.ProvisioningState != stateFailed:
		return reply{}, notAllowed("Operation is not allowed because there's an in progress operation on machine %s, which is %s.", m.Name, had.ProvisioningState)
	case !strings.EqualFold(wants.Hardware.VMSize, had.Hardware.VMSize), body.zone() != m.zone(), (wants.Priority == "Spot") != (had.Priority == "Spot"):
		return reply{}, badRequest("OperationNotAllowed", "The size, priority and zone of machine %s cannot be changed.", m.Name)
	}
	settled := had.ProvisioningState
	had.Tags, had.ProvisioningState = wants.Tags, stateUpdating
	c.touch(m)
	p := find[*agentPool](c, parent(m.ID, 2)).pool
	op := c.newOperation(m)
	c.after(c.aksPause(), func() {
		if m.vm != nil {
			m.vm.Tags = c.machineVMTags(p, m)
			c.touch(m.vm)
		}
		if had.ProvisioningState == stateUpdating {
			had.ProvisioningState = settled
			c.touch(m)
		}
		op.finish(nil)
	})
	r.track(op, p.Location)
	return r.serve(http.StatusOK, m)
}

func (c *Cloud) destroyMachine(p *pool, m *machine, done func(*failure)) {
	m.Properties.ProvisioningState = stateDeleting
	c.touch(m)
	finish := func(*failure) {
		p.agent.machines = slices.DeleteFunc(p.agent.machines, func(other *machine) bool { return other == m })
		c.remove(m)
		done(nil)
	}
	if m.vm == nil || m.vm.gone {
		c.after(c.scn.Azure.DeleteLatency, func() { finish(nil) })
	} else {
		c.destroy(m.vm, finish)
	}
}
