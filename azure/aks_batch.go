package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

const (
	batchHeader = "BatchPutMachine"
	maxBatch    = 50
	// Azure publishes no header limit. Batches of about this size are known to pass.
	maxBatchBytes = 11 << 10
)

// batchEntry holds the only fields that may differ between the machines of one PUT.
type batchEntry struct {
	Name  string     `json:"machineName"`
	Zones []string   `json:"zones,omitempty"`
	Tags  model.Tags `json:"tags,omitempty"`
}

func entryOf(machine model.BatchMachine, shared model.Tags) batchEntry {
	entry := batchEntry{Name: machine.Name, Tags: mergeTags(shared, machine.Tags)}
	if machine.Zone != "" {
		entry.Zones = []string{machine.Zone}
	}
	return entry
}

// mergeTags lets own outrank shared, ignoring the case of names as Azure does.
func mergeTags(shared, own model.Tags) model.Tags {
	tags := model.Tags{}
	for name, value := range shared {
		if _, overridden := own.Lookup(name); !overridden {
			tags[name] = value
		}
	}
	maps.Copy(tags, own)
	return tags
}

// encode is JSON in ASCII, which is all that a header may safely hold.
func (e batchEntry) encode() string {
	encoded, _ := json.Marshal(e) // strings always marshal
	var ascii strings.Builder
	for _, r := range string(encoded) {
		if r < utf8.RuneSelf-1 {
			ascii.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return ascii.String()
}

// encodeBatch makes the header for as many of the machines as fit, and at least one.
func encodeBatch(machines []model.BatchMachine, shared model.Tags) (header string, fit int) {
	const opening, closing = `{"batchMachines":[`, `]}`
	var entries []string
	size := len(opening) + len(closing)
	for _, machine := range machines[:min(len(machines), maxBatch)] {
		entry := entryOf(machine, shared).encode()
		if size += len(entry) + 1; size > maxBatchBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, entry)
	}
	return opening + strings.Join(entries, ",") + closing, len(entries)
}

// BatchRoom is how many of the machines, from the first, fit in one PUT.
func (c *Client) BatchRoom(pool model.PoolRef, machines []model.BatchMachine) int {
	spec := value(pool.Spec)
	if spec.SinglePuts {
		return min(len(machines), 1)
	}
	_, fit := encodeBatch(machines, spec.Template.Tags)
	return fit
}

// PutMachines sends one PUT for all the machines of the batch. It only creates.
func (c *Client) PutMachines(ctx context.Context, pool model.PoolRef, batch model.MachineBatch) (model.BatchResult, error) {
	if !pool.Kind.Has(model.GrowsByBatch) {
		return model.BatchResult{}, cannot(pool, "take machines by name")
	}
	if err := checkAKS(pool); err != nil || len(batch.Machines) == 0 {
		return model.BatchResult{}, err
	}
	lead, batched := batch.Machines[0], len(batch.Machines) > 1
	body := aks.Machine{Properties: sharedProperties(pool, batch)}
	options := &aks.MachinesClientBeginCreateOrUpdateOptions{}
	if batched {
		header, fit := encodeBatch(batch.Machines, batch.Template.Tags)
		if fit < len(batch.Machines) || value(pool.Spec).SinglePuts {
			return model.BatchResult{}, armerror.Invalid(model.Count(len(batch.Machines), "machine")+" do not fit in one PUT", "send a smaller batch")
		}
		ctx = withHeader(ctx, batchHeader, header)
	} else {
		options.IfNoneMatch = new("*")
	}
	// AKS ignores these in a batch. They are there in case AKS ignores the header and makes only the first machine.
	body.Zones, body.Properties.Tags = listOf(lead.Zone), mapOf(entryOf(lead, batch.Template.Tags).Tags)

	receipt, err := writeUnclassified(ctx, func(ctx context.Context) (any, error) {
		return c.machines(pool).BeginCreateOrUpdate(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, lead.Name, body, options)
	})
	if batched {
		receipt.Operation = "" // it would follow the first machine alone
	}
	refused, answered := errors.AsType[*armerror.Refusal](err)
	if !batched || !answered {
		return model.BatchResult{Receipt: receipt}, armerror.Classify(err)
	}
	if faults := partialFailure(refused, batch.Machines); faults != nil {
		return model.BatchResult{Receipt: model.Receipt{RequestID: refused.RequestID}, Refused: faults}, nil
	}
	switch {
	case strings.HasPrefix(refused.Body.Code, "BatchMachine"):
		// Some may have started, and the reply does not say which.
		refused.Class, refused.Remedy = model.FaultTransient, "list the pool's machines before trying again"
	case headerRefused(refused):
		refused.Class = model.FaultInvalid
		refused.Remedy = "Azure refused the " + batchHeader + " header: set singlePuts: true for this pool in config"
	}
	return model.BatchResult{}, refused.Fault
}

func headerRefused(r *armerror.Refusal) bool {
	return r.Status == http.StatusRequestHeaderFieldsTooLarge ||
		r.Status == http.StatusBadRequest && (r.Code == "" || strings.Contains(strings.ToLower(r.Message), strings.ToLower(batchHeader)))
}

// partialFailure reads which machines of a batch were refused. It is nil unless
// every detail names a machine of the batch, since the unnamed count as started.
func partialFailure(r *armerror.Refusal, machines []model.BatchMachine) map[string]*model.Fault {
	details := r.Body.Details
	switch r.Body.Code {
	case "BatchMachineClientError":
	case "BatchMachineInternalServerError":
		// This one carries its details as JSON within its message.
		if _, rest, found := strings.Cut(r.Body.Message, "{"); found && len(details) == 0 {
			var inner armerror.Body
			if json.NewDecoder(strings.NewReader("{"+rest)).Decode(&inner) == nil {
				details = inner.Details
			}
		}
	default:
		return nil
	}
	if len(details) == 0 {
		return nil
	}
	faults := map[string]*model.Fault{}
	for _, detail := range details {
		i := slices.IndexFunc(machines, func(m model.BatchMachine) bool { return strings.EqualFold(m.Name, detail.Target) })
		if i < 0 {
			return nil
		}
		fault := detail.Fault(r.Status)
		fault.RequestID = r.RequestID
		faults[machines[i].Name] = fault
	}
	return faults
}

// sharedProperties is the template: all that the machines of one PUT have in common.
func sharedProperties(pool model.PoolRef, batch model.MachineBatch) *aks.MachineProperties {
	template, build := batch.Template, batch.Template.Build
	labels := maps.Clone(template.Labels)
	// AKS sets its own labels, and refuses them from others.
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, "kubernetes.azure.com/") })
	p := &aks.MachineProperties{
		Hardware: &aks.MachineHardwareProfile{VMSize: &batch.Size},
		Mode:     new(aks.AgentPoolMode(cmp.Or(build.Mode, model.ModeUser))),
		Priority: new(aks.ScaleSetPriorityRegular),
		Network: &aks.MachineNetworkProperties{
			VnetSubnetID:       optional(string(cmp.Or(template.SubnetIn(pool.Location), first(template.Regions).Subnet))),
			PodSubnetID:        optional(string(first(template.Regions).PodSubnet)),
			EnableNodePublicIP: optional(build.PublicIP),
		},
		OperatingSystem: &aks.MachineOSProfile{
			OSType:       new(aks.OSTypeLinux),
			OSSKU:        optional(aks.OSSKU(build.OSSKU)),
			OSDiskSizeGB: optional(int32(build.OSDiskGB)),
			OSDiskType:   optional(aks.OSDiskType(build.OSDiskType)),
		},
		Kubernetes: &aks.MachineKubernetesProfile{
			OrchestratorVersion: optional(template.Version),
			MaxPods:             optional(int32(build.MaxPods)),
			NodeLabels:          mapOf(labels),
		},
	}
	for _, taint := range slices.Concat(template.Taints, template.StartupTaints) {
		p.Kubernetes.NodeTaints = append(p.Kubernetes.NodeTaints, new(taint.String()))
	}
	if strings.HasPrefix(build.OSSKU, "Windows") {
		p.OperatingSystem.OSType = new(aks.OSTypeWindows)
	}
	if template.Image.Version() != "" {
		p.NodeImageVersion = new(string(template.Image))
	}
	if batch.Spot {
		p.Priority = new(aks.ScaleSetPrioritySpot)
	}
	if build.SecurityType == "TrustedLaunch" {
		p.Security = &aks.MachineSecurityProfile{EnableSecureBoot: new(true), EnableVTPM: new(true)}
	}
	return p
}
