package sweep

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// readSuspect reads one Azure resource directly.
func readSuspect(ctx context.Context, cloud ops.Cloud, id model.ID) (suspect orphan.Candidate, err error) {
	switch id.Type() {
	case model.TypeNIC:
		suspect.NIC, err = cloud.ReadNIC(ctx, id)
	case model.TypeDisk:
		suspect.Disk, err = cloud.ReadDisk(ctx, id)
	case model.TypePublicIP:
		suspect.IP, err = cloud.ReadPublicIP(ctx, id)
	default:
		suspect.VM, err = cloud.ReadVM(ctx, id)
	}
	return suspect, err
}

// shelf is the resources of one type in one group.
type shelf struct {
	group        model.ID
	resourceType string
}

func shelfOf(id model.ID) shelf { return shelf{groupOf(id).Key(), id.Type()} }

func vmsBeside(id model.ID) shelf { return shelf{groupOf(id).Key(), model.TypeVM} }

// listing is a shelf as ARM has it.
type listing struct {
	byKey map[model.ID]orphan.Candidate
	vms   []*model.VM
}

// list reads a shelf directly. One list costs far less of the rate limit than a read of each resource.
func list(ctx context.Context, cloud ops.Cloud, at shelf) (listing, error) {
	resources, err := cloud.ListGroup(ctx, at.group, at.resourceType)
	if err != nil && !gone(err) {
		return listing{}, fmt.Errorf("cannot list resource group %s: %w", at.group.Name(), err)
	}
	found := listing{byKey: map[model.ID]orphan.Candidate{}, vms: resources.VMs}
	for _, suspect := range orphan.Candidates(resources) {
		found.byKey[suspect.Resource().ID.Key()] = suspect
	}
	return found, nil
}

var resourceTypes = map[model.OrphanKind]string{
	model.OrphanVM:   model.TypeVM,
	model.OrphanNIC:  model.TypeNIC,
	model.OrphanDisk: model.TypeDisk,
	model.OrphanIP:   model.TypePublicIP,
}

// isPart reports whether a kind hangs on a VM.
func isPart(kind model.OrphanKind) bool { return kind != model.OrphanVM && kind != model.OrphanNode }

func groupOf(id model.ID) model.ID { return model.GroupID(id.Subscription(), id.Group()) }

func gone(err error) bool { return model.ClassOf(err) == model.FaultNotFound }
