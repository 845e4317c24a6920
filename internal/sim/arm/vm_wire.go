package arm

import (
	"encoding/json"
	"strings"
	"time"
)

// Power states, without their PowerState/ prefix.
const (
	powerStarting    = "starting"
	powerRunning     = "running"
	powerDeallocated = "deallocated"
)

// virtualMachine is a standalone VM or an instance of a scale set.
type virtualMachine struct {
	envelope
	InstanceID string          `json:"instanceId,omitempty"`
	SKU        sku             `json:"sku,omitzero"`
	Identity   json.RawMessage `json:"identity,omitempty"`
	Plan       json.RawMessage `json:"plan,omitempty"`
	Properties vmProperties    `json:"properties"`

	life
}

// vmProfile is what a VM and a scale set's model have in common.
type vmProfile struct {
	StorageProfile     storageProfile  `json:"storageProfile,omitzero"`
	OSProfile          osProfile       `json:"osProfile,omitzero"`
	SecurityProfile    json.RawMessage `json:"securityProfile,omitempty"`
	DiagnosticsProfile json.RawMessage `json:"diagnosticsProfile,omitempty"`
	BillingProfile     json.RawMessage `json:"billingProfile,omitempty"`
	Priority           string          `json:"priority,omitempty"`
	EvictionPolicy     string          `json:"evictionPolicy,omitempty"`
	UserData           string          `json:"userData,omitempty"`
}

type vmProperties struct {
	vmProfile
	HardwareProfile struct {
		VMSize string `json:"vmSize,omitempty"`
	} `json:"hardwareProfile,omitzero"`
	NetworkProfile struct {
		NetworkInterfaces []nicReference `json:"networkInterfaces,omitempty"`
	} `json:"networkProfile,omitzero"`
	NetworkProfileConfiguration *scaleSetNetwork `json:"networkProfileConfiguration,omitempty"`
	VirtualMachineScaleSet      *reference       `json:"virtualMachineScaleSet,omitempty"`
	LatestModelApplied          *bool            `json:"latestModelApplied,omitempty"`
	ProtectionPolicy            json.RawMessage  `json:"protectionPolicy,omitempty"`
	ProvisioningState           string           `json:"provisioningState,omitempty"`
	VMID                        string           `json:"vmId,omitempty"`
	TimeCreated                 time.Time        `json:"timeCreated,omitzero"`
	InstanceView                instanceView     `json:"instanceView,omitzero"`
	// Extended is Resource Graph's addition.
	Extended struct {
		InstanceView struct {
			ComputerName string `json:"computerName,omitempty"`
			PowerState   status `json:"powerState,omitzero"`
		} `json:"instanceView"`
	} `json:"extended,omitzero"`
}

type nicReference struct {
	ID         string     `json:"id"`
	Properties attachment `json:"properties,omitzero"`
}

type storageProfile struct {
	ImageReference imageReference `json:"imageReference,omitzero"`
	OSDisk         attachedDisk   `json:"osDisk,omitzero"`
	DataDisks      []attachedDisk `json:"dataDisks,omitempty"`
}

type attachedDisk struct {
	Name             string          `json:"name,omitempty"`
	LUN              *int            `json:"lun,omitempty"`
	OSType           string          `json:"osType,omitempty"`
	CreateOption     string          `json:"createOption,omitempty"`
	Caching          string          `json:"caching,omitempty"`
	DeleteOption     string          `json:"deleteOption,omitempty"`
	DiskSizeGB       int             `json:"diskSizeGB,omitempty"`
	DiffDiskSettings json.RawMessage `json:"diffDiskSettings,omitempty"`
	ManagedDisk      struct {
		ID                 string          `json:"id,omitempty"`
		StorageAccountType string          `json:"storageAccountType,omitempty"`
		DiskEncryptionSet  *reference      `json:"diskEncryptionSet,omitempty"`
		SecurityProfile    json.RawMessage `json:"securityProfile,omitempty"`
	} `json:"managedDisk,omitzero"`
}

type osProfile struct {
	ComputerName       string `json:"computerName,omitempty"`
	ComputerNamePrefix string `json:"computerNamePrefix,omitempty"`
	AdminUsername      string `json:"adminUsername,omitempty"`
	AdminPassword      string `json:"adminPassword,omitempty"`
	CustomData         string `json:"customData,omitempty"`
	LinuxConfiguration struct {
		DisablePasswordAuthentication bool `json:"disablePasswordAuthentication"`
		SSH                           struct {
			PublicKeys []sshKey `json:"publicKeys"`
		} `json:"ssh,omitzero"`
	} `json:"linuxConfiguration,omitzero"`
}

type sshKey struct {
	Path    string `json:"path"`
	KeyData string `json:"keyData"`
}

type instanceView struct {
	ComputerName string   `json:"computerName,omitempty"`
	Statuses     []status `json:"statuses,omitempty"`
}

type status struct {
	Code          string    `json:"code,omitempty"`
	Level         string    `json:"level,omitempty"`
	DisplayStatus string    `json:"displayStatus,omitempty"`
	Message       string    `json:"message,omitempty"`
	Time          time.Time `json:"time,omitzero"`
}

func (p vmProfile) spot() bool { return p.Priority == "Spot" || p.Priority == "Low" }

// withoutSecrets drops what Compute takes in but does not give back.
func (p vmProfile) withoutSecrets() vmProfile {
	p.UserData, p.OSProfile.CustomData, p.OSProfile.AdminPassword = "", "", ""
	return p
}

func (vm *virtualMachine) view(level detail) any {
	shown := *vm
	p := &shown.Properties
	p.vmProfile = p.withoutSecrets()
	p.InstanceView, p.Extended = instanceView{}, vmProperties{}.Extended
	if vm.InstanceID != "" && vm.pool != nil {
		// AKS changes its sets after making their instances, so even new ones lack the latest model.
		p.LatestModelApplied = new(vm.model == vm.pool.set.model && !vm.pool.rolledByAKS())
	}
	switch level {
	case withInstanceView:
		p.InstanceView = vm.instanceView()
	case forGraph:
		p.Extended.InstanceView.ComputerName, p.Extended.InstanceView.PowerState = p.OSProfile.ComputerName, vm.powerStatus()
	}
	return shown
}

func (vm *virtualMachine) powerStatus() status {
	if vm.power == "" {
		return status{}
	}
	return status{Code: "PowerState/" + vm.power, Level: "Info", DisplayStatus: "VM " + vm.power}
}

func (vm *virtualMachine) instanceView() instanceView {
	state := strings.ToLower(vm.Properties.ProvisioningState)
	view := instanceView{
		ComputerName: vm.Properties.OSProfile.ComputerName,
		Statuses:     []status{{Code: "ProvisioningState/" + state, Level: "Info", DisplayStatus: "Provisioning " + state}},
	}
	if state := vm.Properties.ProvisioningState; state == stateSucceeded || state == stateFailed {
		view.Statuses[0].Time = vm.provisioned
	}
	if vm.failure != nil && vm.Properties.ProvisioningState == stateFailed {
		first := &view.Statuses[0]
		first.Code, first.Level, first.Message = first.Code+"/"+vm.failure.Code, "Error", vm.failure.Message
	}
	if vm.power != "" {
		view.Statuses = append(view.Statuses, vm.powerStatus())
	}
	return view
}
