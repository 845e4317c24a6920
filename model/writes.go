package model

import "context"

// Receipt is what a write to Azure answered at once.
type Receipt struct {
	RequestID string    `json:"requestId,omitempty"`
	Operation Operation `json:"operation,omitempty"` // "" when the write is already complete
}

// Operation is a token by which any process can follow a long-running operation.
type Operation string

// OperationState is the result of one poll.
type OperationState struct {
	Done   bool
	Status string // Azure's words, which may be prose
	Fault  *Fault // why it failed or was cancelled
}

// PoolState is a pool as ARM has it now.
type PoolState struct {
	Agent    *AgentPool    // AKS kinds
	ScaleSet *ScaleSet     // aks-scaleset and scaleset
	Machines []*AKSMachine // AKS kinds
	VMs      []*VM         // every kind but aks-machines, for which Machines is enough
	// VMsHidden says that the login may not read the node resource group, so Machines stands in for VMs and ScaleSet.
	VMsHidden bool
}

// Offering is one way to get a machine.
type Offering struct {
	Size   string `json:"size"`
	Region string `json:"region"`
	Zone   string `json:"zone,omitempty"`
	Spot   bool   `json:"spot,omitempty"`
}

// BatchMachine holds the fields that may differ between the machines of one PUT.
type BatchMachine struct {
	Name string
	Zone string
	Tags Tags
}

// MachineBatch is one PUT of AKS machines that share everything else.
type MachineBatch struct {
	Template Template // with the Image and Version to create
	Size     string
	Spot     bool
	Machines []BatchMachine
}

// BatchResult says which machines of an answered PUT were refused. The rest started.
type BatchResult struct {
	Receipt
	Refused map[string]*Fault // by name
}

// NewVM is a standalone VM with its parts, all named in advance.
type NewVM struct {
	Group    ID
	Name     string
	Offering Offering
	Template Template // with the Image to create
	Tags     Tags
	UserData Secret // cloud-init text
}

// VMID is the ID that the VM will have.
func (v NewVM) VMID() ID { return v.part("Microsoft.Compute/virtualMachines", "") }

// NICID is the ID that the VM's NIC will have.
func (v NewVM) NICID() ID { return v.part("Microsoft.Network/networkInterfaces", "-nic") }

// DiskID is the ID that the VM's OS disk will have.
func (v NewVM) DiskID() ID { return v.part("Microsoft.Compute/disks", "-os") }

// PublicIPID is the ID that the VM's public IP will have, if its template asks for one.
func (v NewVM) PublicIPID() ID { return v.part("Microsoft.Network/publicIPAddresses", "-ip") }

func (v NewVM) part(resourceType, suffix string) ID {
	return v.Group + ID("/providers/"+resourceType+"/"+v.Name+suffix)
}

// PoolChange is an edit of an agent pool or scale set. Nil and empty fields stay as they are.
type PoolChange struct {
	// ETag is that of the read on which the change was decided. If the pool has
	// changed since, nothing is written and the fault is a conflict.
	ETag    string           `json:"etag,omitempty"`
	Count   *int             `json:"count,omitempty"`
	Min     *int             `json:"min,omitempty"`
	Max     *int             `json:"max,omitempty"` // only with Min
	Upgrade *UpgradeSettings `json:"upgrade,omitempty"`
	Version string           `json:"version,omitempty"`
	Image   Image            `json:"image,omitempty"` // a scale set's model, or an AKS rollback
	// Autoscale turns an agent pool's autoscaler off, or on with Min and Max. The count stays.
	Autoscale *bool `json:"autoscale,omitempty"`
}

// PoolCopy is a new agent pool, by how it differs from the one that it copies. An empty OSSKU, Zones or MaxPods is the original's.
type PoolCopy struct {
	Name    string   `json:"name"`
	Size    string   `json:"size"`
	Count   int      `json:"count"`
	OSSKU   string   `json:"osSKU,omitempty"`
	Zones   []string `json:"zones,omitempty"`
	MaxPods int      `json:"maxPods,omitempty"`
	Tags    Tags     `json:"tags,omitempty"` // beside the original's
	// ETag is that of the read of the original on which the copy was decided.
	ETag string `json:"etag,omitempty"`
}

type writeCheckKey struct{}

// WithWriteCheck has the HTTP transports call check just before they send a write
// under ctx. Rate limits and logins can put minutes between a decision and its request.
// The checks that ctx already has run after it.
func WithWriteCheck(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, writeCheckKey{}, func() error {
		if err := check(); err != nil {
			return err
		}
		return CheckWrite(ctx)
	})
}

// CheckWrite says why a write under ctx must not be sent now, if so.
func CheckWrite(ctx context.Context) error {
	if check, ok := ctx.Value(writeCheckKey{}).(func() error); ok {
		return check()
	}
	return nil
}
