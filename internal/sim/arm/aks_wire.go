package arm

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

type powerState struct {
	Code string `json:"code"`
}

var running = powerState{"Running"}

type managedCluster struct {
	envelope
	Kind        string `json:"kind"`
	SKU         sku    `json:"sku"`
	ClusterETag string `json:"eTag"`
	Properties  struct {
		ProvisioningState        string            `json:"provisioningState"`
		PowerState               powerState        `json:"powerState"`
		KubernetesVersion        string            `json:"kubernetesVersion"`
		CurrentKubernetesVersion string            `json:"currentKubernetesVersion"`
		DNSPrefix                string            `json:"dnsPrefix"`
		FQDN                     string            `json:"fqdn"`
		AzurePortalFQDN          string            `json:"azurePortalFQDN"`
		AgentPoolProfiles        []namedPool       `json:"agentPoolProfiles"`
		NodeResourceGroup        string            `json:"nodeResourceGroup"`
		NodeResourceGroupProfile map[string]string `json:"nodeResourceGroupProfile,omitempty"`
		NodeProvisioningProfile  map[string]string `json:"nodeProvisioningProfile"`
		AutoUpgradeProfile       map[string]string `json:"autoUpgradeProfile"`
		NetworkProfile           map[string]string `json:"networkProfile"`
		EnableRBAC               bool              `json:"enableRBAC"`
		SupportPlan              string            `json:"supportPlan"`
		UpgradeSettings          struct {
			OverrideSettings struct {
				ForceUpgrade bool      `json:"forceUpgrade"`
				Until        time.Time `json:"until"`
			} `json:"overrideSettings"`
		} `json:"upgradeSettings,omitzero"`

		PrivateFQDN            string                  `json:"privateFQDN,omitempty"`
		AADProfile             *aadProfile             `json:"aadProfile,omitempty"`
		APIServerAccessProfile *apiServerAccessProfile `json:"apiServerAccessProfile,omitempty"`
	} `json:"properties"`

	cluster   *cluster
	firstRows []namedPool // What Resource Graph keeps, if its pool rows go stale.
}

type namedPool struct {
	Name string `json:"name"`
	poolProperties
}

func (m *managedCluster) view(level detail) any {
	shown := *m
	shown.Properties.AgentPoolProfiles = []namedPool{}
	for _, p := range m.cluster.pools {
		if p.agent != nil {
			shown.Properties.AgentPoolProfiles = append(shown.Properties.AgentPoolProfiles, namedPool{p.Name, p.agent.properties()})
		}
	}
	if level == forGraph && m.cluster.StalePoolRows {
		if m.firstRows == nil {
			m.firstRows = shown.Properties.AgentPoolProfiles
		}
		shown.Properties.AgentPoolProfiles = m.firstRows
	}
	return shown
}

type agentPool struct {
	envelope
	Properties poolProperties `json:"properties"`

	pool     *pool
	wanted   []sizeCount
	machines []*machine // Of a Machines pool, oldest first.

	operations []*operation
	active     *operation
	cancel     context.CancelFunc
	// rolling is set from the start of an upgrade until one succeeds, so that any PUT resumes it.
	rolling bool
	forced  bool // The upgrade began under the cluster's forceUpgrade.
	recent  []usedVersion
}

type poolProperties struct {
	Count                      *int              `json:"count,omitempty"`
	VMSize                     string            `json:"vmSize,omitempty"`
	OSDiskSizeGB               int               `json:"osDiskSizeGB,omitempty"`
	OSDiskType                 string            `json:"osDiskType,omitempty"`
	VnetSubnetID               string            `json:"vnetSubnetID,omitempty"`
	PodSubnetID                string            `json:"podSubnetID,omitempty"`
	MaxPods                    int               `json:"maxPods,omitempty"`
	Type                       string            `json:"type,omitempty"`
	AvailabilityZones          []string          `json:"availabilityZones,omitempty"`
	EnableAutoScaling          *bool             `json:"enableAutoScaling,omitempty"`
	MinCount                   *int              `json:"minCount,omitempty"`
	MaxCount                   *int              `json:"maxCount,omitempty"`
	ScaleDownMode              string            `json:"scaleDownMode,omitempty"`
	ScaleSetPriority           string            `json:"scaleSetPriority,omitempty"`
	ScaleSetEvictionPolicy     string            `json:"scaleSetEvictionPolicy,omitempty"`
	ProvisioningState          string            `json:"provisioningState,omitempty"`
	PowerState                 powerState        `json:"powerState"`
	OrchestratorVersion        string            `json:"orchestratorVersion,omitempty"`
	CurrentOrchestratorVersion string            `json:"currentOrchestratorVersion,omitempty"`
	Mode                       string            `json:"mode,omitempty"`
	OSType                     string            `json:"osType,omitempty"`
	OSSKU                      string            `json:"osSKU,omitempty"`
	NodeImageVersion           string            `json:"nodeImageVersion,omitempty"`
	UpgradeStrategy            string            `json:"upgradeStrategy,omitempty"`
	UpgradeSettings            *UpgradeSettings  `json:"upgradeSettings,omitempty"`
	NodeLabels                 map[string]string `json:"nodeLabels,omitempty"`
	NodeTaints                 []string          `json:"nodeTaints,omitempty"`
	Tags                       map[string]string `json:"tags,omitempty"`
	VirtualMachinesProfile     struct {
		Scale struct {
			Manual    []sizeCount `json:"manual,omitempty"`
			Autoscale []sizeRange `json:"autoscale,omitempty"`
		} `json:"scale"`
	} `json:"virtualMachinesProfile,omitzero"`
	VirtualMachineNodesStatus []sizeCount `json:"virtualMachineNodesStatus,omitempty"`
	Status                    struct {
		ProvisioningError *failure `json:"provisioningError,omitempty"`
	} `json:"status,omitzero"`
	ETag string `json:"eTag,omitempty"`
}

// UpgradeSettings are an AKS pool's bounds on its own upgrades.
type UpgradeSettings struct {
	MaxSurge                  string `json:"maxSurge,omitempty"`
	MaxUnavailable            string `json:"maxUnavailable,omitempty"`
	MaxBlockedNodes           string `json:"maxBlockedNodes,omitempty"`
	DrainTimeoutInMinutes     int    `json:"drainTimeoutInMinutes,omitempty"`
	NodeSoakDurationInMinutes int    `json:"nodeSoakDurationInMinutes,omitempty"`
	UndrainableNodeBehavior   string `json:"undrainableNodeBehavior,omitempty"`
}

type sizeCount struct {
	Size  string `json:"size"`
	Count int    `json:"count"`
}

type sizeRange struct {
	Size     string `json:"size"`
	MinCount int    `json:"minCount"`
	MaxCount int    `json:"maxCount"`
}

type usedVersion struct {
	OrchestratorVersion string    `json:"orchestratorVersion"`
	NodeImageVersion    string    `json:"nodeImageVersion"`
	Timestamp           time.Time `json:"timestamp"`
}

func (a *agentPool) count() int {
	total := 0
	for _, w := range a.wanted {
		total += w.Count
	}
	return total
}

// properties fills in what follows from the pool's state.
func (a *agentPool) properties() poolProperties {
	shown, p := a.Properties, a.pool
	if !p.rolledByAKS() {
		return shown
	}
	shown.NodeImageVersion = aksImagePrefix + p.imageVersion
	shown.NodeLabels, shown.NodeTaints, shown.Tags = p.Labels, p.Taints, p.Tags
	shown.EnableAutoScaling = new(p.Autoscaled && p.Kind == scenario.AKSScaleSet)
	scale := &shown.VirtualMachinesProfile.Scale
	switch {
	case p.Kind == scenario.AKSScaleSet:
		shown.Count, shown.VMSize = new(a.count()), p.size.name
		if p.Autoscaled {
			shown.MinCount, shown.MaxCount = new(p.Min), new(p.Max)
		}
		return shown
	case p.Autoscaled:
		scale.Autoscale = []sizeRange{{strings.ToLower(p.size.name), p.Min, p.Max}}
	default:
		scale.Manual = slices.Clone(a.wanted)
	}
	for i, w := range a.wanted {
		shown.VirtualMachineNodesStatus = append(shown.VirtualMachineNodesStatus, sizeCount{w.Size, len(p.members(w.Size))})
		if !p.Autoscaled {
			scale.Manual[i].Size = strings.ToLower(w.Size) // AKS spells a size differently in spec and status.
		}
	}
	return shown
}

func (a *agentPool) view(detail) any {
	shown := *a
	shown.Properties = a.properties()
	return shown
}

type machine struct {
	envelope
	Properties machineProperties `json:"properties"`

	vm *virtualMachine // Nil if none could be made.
}

type machineProperties struct {
	ResourceID string `json:"resourceId,omitempty"`
	Network    struct {
		IPAddresses        []map[string]string `json:"ipAddresses,omitempty"`
		VnetSubnetID       string              `json:"vnetSubnetID,omitempty"`
		PodSubnetID        string              `json:"podSubnetID,omitempty"`
		EnableNodePublicIP *bool               `json:"enableNodePublicIP,omitempty"`
	} `json:"network"`
	Hardware struct {
		VMSize     string          `json:"vmSize"`
		GPUProfile json.RawMessage `json:"gpuProfile,omitempty"`
	} `json:"hardware,omitzero"`
	OperatingSystem struct {
		OSType       string `json:"osType"`
		OSSKU        string `json:"osSKU"`
		OSDiskSizeGB int    `json:"osDiskSizeGB"`
		OSDiskType   string `json:"osDiskType"`
	} `json:"operatingSystem,omitzero"`
	Kubernetes struct {
		OrchestratorVersion        string            `json:"orchestratorVersion"`
		CurrentOrchestratorVersion string            `json:"currentOrchestratorVersion"`
		NodeLabels                 map[string]string `json:"nodeLabels,omitempty"`
		NodeTaints                 []string          `json:"nodeTaints,omitempty"`
		MaxPods                    int               `json:"maxPods"`
		NodeName                   string            `json:"nodeName,omitempty"`
	} `json:"kubernetes,omitzero"`
	Mode              string            `json:"mode,omitempty"`
	Priority          string            `json:"priority,omitempty"`
	EvictionPolicy    string            `json:"evictionPolicy,omitempty"`
	Billing           json.RawMessage   `json:"billing,omitempty"`
	Security          json.RawMessage   `json:"security,omitempty"`
	NodeImageVersion  string            `json:"nodeImageVersion,omitempty"`
	Tags              map[string]string `json:"tags,omitempty"`
	ProvisioningState string            `json:"provisioningState,omitempty"`
	ETag              string            `json:"eTag,omitempty"`
	Status            machineStatus     `json:"status,omitzero"`
}

type machineStatus struct {
	CreationTimestamp time.Time `json:"creationTimestamp,omitzero"`
	DriftAction       string    `json:"driftAction,omitempty"`
	VMState           string    `json:"vmState,omitempty"`
	ProvisioningError *failure  `json:"provisioningError,omitempty"`
}

func (m *machine) view(level detail) any {
	shown := *m
	switch {
	case level != withInstanceView || m.vm == nil || m.Properties.ProvisioningState == stateCreating:
	case m.vm.gone:
		shown.Properties.Status.VMState = "Deleted"
	default:
		shown.Properties.Status.VMState = "Running"
	}
	return shown
}
