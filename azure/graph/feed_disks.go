package graph

import (
	"encoding/json"

	"github.com/fleettui/fleettui/model"
)

const unattached = " and isempty(managedBy) and tostring(properties.diskState) =~ 'Unattached'"

var diskColumns = []string{
	column("created", "timeCreated"),
	column("diskState", "diskState"),
	column("os", "osType"),
	column("detached", "LastOwnershipUpdateTime"),
	column("diskTier", "tier"),
	"diskSku = tostring(sku.name)",
	"sizeGb = toint(properties.diskSizeGB)",
}

func init() {
	queries[model.FeedDisks] = query{kql("Resources", model.TypeDisk, unattached, diskColumns...), decodeDisks}
}

func decodeDisks(page json.RawMessage, shared *interner) (model.Resources, error) {
	type diskRow struct {
		row
		DiskState, OS, Detached, DiskSKU, DiskTier string
		SizeGB                                     int
	}
	disks, err := decodeRows(page, func(r *diskRow) *model.Disk {
		return &model.Disk{
			Resource: r.resource(shared), DiskState: intern(r.DiskState), OS: intern(r.OS), SizeGB: r.SizeGB, Detached: parseTime(r.Detached),
			SKU: intern(r.DiskSKU), Tier: intern(r.DiskTier),
		}
	})
	return model.Resources{Disks: disks}, err
}
