package azure

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/fleettui/fleettui/model"
)

// Sizes lists the VM sizes of a region, by name.
func (c *Client) Sizes(ctx context.Context, in model.Region) ([]model.Size, error) {
	location := RegionName(in.Location)
	var sizes []model.Size
	pager := sdk(c, armcompute.NewResourceSKUsClient, in.Subscription).
		NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq " + odataString(location))})
	err := eachPage(ctx, pager, func(page armcompute.ResourceSKUsClientListResponse) {
		for _, sku := range present(page.Value) {
			if strings.EqualFold(value(sku.ResourceType), "virtualMachines") {
				sizes = append(sizes, sizeOf(sku, location))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(sizes, func(a, b model.Size) int { return cmp.Compare(a.Name, b.Name) })
	return sizes, nil
}

func odataString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func sizeOf(sku *armcompute.ResourceSKU, location string) model.Size {
	size := model.Size{Name: text(sku.Name), Family: text(sku.Family)}
	localGB, ephemeral := 0.0, ""
	for _, capability := range present(sku.Capabilities) {
		amount, _ := strconv.ParseFloat(value(capability.Value), 64) // not all are numbers
		switch value(capability.Name) {
		case "vCPUs":
			size.VCPUs = int(amount)
		case "vCPUsAvailable":
			size.ActiveVCPUs = int(amount)
		case "MemoryGB":
			size.MemoryGB = amount
		case "GPUs":
			size.GPUs = int(amount)
		case "LowPriorityCapable":
			size.SpotCapable = strings.EqualFold(value(capability.Value), "True")
		case "CpuArchitectureType":
			size.Arch = map[string]string{"x64": "amd64", "arm64": "arm64"}[strings.ToLower(value(capability.Value))]
		case "MaxDataDiskCount":
			size.DataDisks = int(amount)
		case "EphemeralOSDiskSupported":
			ephemeral = value(capability.Value)
		case "CachedDiskBytes":
			localGB = max(localGB, amount/(1<<30))
		case "MaxResourceVolumeMB", "NvmeDiskSizeInMiB":
			localGB = max(localGB, amount/(1<<10))
		}
	}
	if strings.EqualFold(ephemeral, "False") {
		size.EphemeralOSGB = model.Known(0)
	} else if localGB > 0 {
		size.EphemeralOSGB = model.Known(int(localGB))
	}
	for _, info := range present(sku.LocationInfo) {
		if RegionName(value(info.Location)) == location {
			size.Zones = append(size.Zones, texts(info.Zones)...)
		}
	}
	for _, restriction := range present(sku.Restrictions) {
		if value(restriction.Type) == armcompute.ResourceSKURestrictionsTypeLocation {
			size.Restricted, size.Zones = cmp.Or(text(restriction.ReasonCode), "restricted"), nil
		}
		barred := texts(value(restriction.RestrictionInfo).Zones)
		size.Zones = slices.DeleteFunc(size.Zones, func(zone string) bool { return slices.Contains(barred, zone) })
	}
	slices.Sort(size.Zones)
	return size
}

// Quotas lists the vCPU limits of a region: regional, spot and those of each family.
func (c *Client) Quotas(ctx context.Context, in model.Region) ([]model.Quota, error) {
	var quotas []model.Quota
	pager := sdk(c, armcompute.NewUsageClient, in.Subscription).NewListPager(RegionName(in.Location), nil)
	err := eachPage(ctx, pager, func(page armcompute.UsageClientListResponse) {
		for _, usage := range present(page.Value) {
			name := text(value(usage.Name).Value)
			if strings.EqualFold(name, model.QuotaRegional) || strings.EqualFold(name, model.QuotaSpot) || strings.Contains(strings.ToLower(name), "family") {
				quotas = append(quotas, model.Quota{
					Region: in, Name: name, Label: text(usage.Name.LocalizedValue), Used: number(usage.CurrentValue), Limit: int(value(usage.Limit)),
				})
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return quotas, nil
}
