package sweep

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// listKey names the resources of one type in one group.
type listKey struct {
	group        model.ID
	resourceType string
}

func listKeyOf(id model.ID) listKey { return listKey{groupOf(id).Key(), id.Type()} }

func vmsBeside(id model.ID) listKey { return listKey{groupOf(id).Key(), model.TypeVM} }

// listing is those resources as ARM has them.
type listing struct {
	byKey map[model.ID]orphan.Candidate
	vms   []*model.VM
}

// list reads them directly. One list costs far less of the rate limit than a read of each resource.
func list(ctx context.Context, cloud ops.Parts, at listKey) (listing, error) {
	resources, err := cloud.ListGroup(ctx, at.group, at.resourceType)
	if err != nil && !gone(err) {
		return listing{}, fmt.Errorf("cannot list resource group %s: %w", at.group.Name(), err)
	}
	found := listing{byKey: map[model.ID]orphan.Candidate{}, vms: resources.VMs}
	for _, candidate := range orphan.Candidates(resources) {
		found.byKey[candidate.Resource().ID.Key()] = candidate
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
