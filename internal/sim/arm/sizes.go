package arm

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

var allZones = []string{"1", "2", "3"}

type size struct {
	name, family           string
	cores, memoryGiB, gpus int
}

var sizeName = regexp.MustCompile(`(?i)^Standard_([a-z]+)(\d+)([a-z]*)(\w*)$`)

var generation = regexp.MustCompile(`_V(\d+)$`)

// deriveSize works out a size's shape from its name, by Azure's naming convention.
func deriveSize(name string) size {
	parts := sizeName.FindStringSubmatch(name)
	if parts == nil {
		return size{name: name, family: "standardFamily", cores: 1, memoryGiB: 4}
	}
	series, features, version := strings.ToUpper(parts[1]), strings.ToLower(parts[3]), generation.ReplaceAllString(parts[4], "_v$1")
	s := size{
		name:   "Standard_" + series + parts[2] + features + version,
		family: "standard" + series + strings.ToUpper(features) + strings.ReplaceAll(version, "_", "") + "Family",
	}
	s.cores, _ = strconv.Atoi(parts[2])
	switch series[0] {
	case 'F':
		s.memoryGiB = 2 * s.cores
	case 'N':
		s.memoryGiB, s.gpus = 8*s.cores, max(1, s.cores/24)
	case 'E', 'L', 'M':
		s.memoryGiB = 8 * s.cores
	default:
		s.memoryGiB = 4 * s.cores
	}
	return s
}

func standardSizes() map[string]size {
	// GPU families are spelt as irregularly as Azure spells them.
	list := []size{
		{"Standard_NC6s_v3", "standardNCSv3Family", 6, 112, 1},
		{"Standard_NC12s_v3", "standardNCSv3Family", 12, 224, 2},
		{"Standard_NC4as_T4_v3", "Standard NCASv3_T4 Family", 4, 28, 1},
		{"Standard_NC8as_T4_v3", "Standard NCASv3_T4 Family", 8, 56, 1},
		{"Standard_NC16as_T4_v3", "Standard NCASv3_T4 Family", 16, 110, 1},
		{"Standard_NC24ads_A100_v4", "StandardNCADSA100v4Family", 24, 220, 1},
		{"Standard_NC48ads_A100_v4", "StandardNCADSA100v4Family", 48, 440, 2},
		{"Standard_NC40ads_H100_v5", "StandardNCadsH100v5Family", 40, 320, 1},
		{"Standard_ND96asr_v4", "Standard NDASv4_A100 Family", 96, 900, 8},
		{"Standard_ND96isr_H100_v5", "standardNDSH100v5Family", 96, 1900, 8},
		{"Standard_NV6ads_A10_v5", "StandardNVADSA10v5Family", 6, 55, 1},
		{"Standard_DS2_v2", "standardDSv2Family", 2, 7, 0},
	}
	for _, series := range []string{"D%ds_v3", "D%ds_v4", "D%ds_v5", "D%ds_v6", "D%das_v5", "D%dds_v5", "D%dads_v5", "D%dps_v5", "D%dpds_v5", "E%ds_v5", "E%das_v5", "F%ds_v2"} {
		for _, cores := range []int{2, 4, 8, 16, 32, 64} {
			list = append(list, deriveSize("Standard_"+fmt.Sprintf(series, cores)))
		}
	}
	sizes := map[string]size{}
	for _, s := range list {
		sizes[strings.ToLower(s.name)] = s
	}
	return sizes
}

// offerSize returns a size that the scenario names, adding it to those on offer if it is new.
func (c *Cloud) offerSize(name string) size {
	key := strings.ToLower(name)
	if _, known := c.sizes[key]; !known {
		c.sizes[key] = deriveSize(name)
	}
	return c.sizes[key]
}

func skuNotAvailable(o offering) *failure {
	return fail(http.StatusConflict, "SkuNotAvailable",
		"The requested size %s is currently not available in location '%s' zones '%s' for subscription '%s'. Please try another size or deploy to a different location or zone.",
		o.size.name, o.location, o.zone, o.subscription)
}

func (c *Cloud) restrictionsOn(sizeName, location string) []scenario.Restriction {
	return slices.DeleteFunc(slices.Clone(c.scn.Restrictions), func(r scenario.Restriction) bool {
		return !strings.EqualFold(r.Size, sizeName) || !matchesIfSet(scenario.Region(r.Location), location)
	})
}

func (c *Cloud) restricted(o offering) bool {
	return slices.ContainsFunc(c.restrictionsOn(o.size.name, o.location), func(r scenario.Restriction) bool {
		return len(r.Zones) == 0 || slices.Contains(r.Zones, o.zone)
	})
}

// checkOffering makes the checks that Compute makes before it accepts a create of count VMs.
func (c *Cloud) checkOffering(o offering, count int) *failure {
	if o.zone != "" && !slices.Contains(allZones, o.zone) {
		return badRequest("InvalidAvailabilityZone", "The zone '%s' is not supported in location '%s'. The supported zones are '1,2,3'.", o.zone, o.location)
	}
	if f := c.outOfStock(o); c.restricted(o) || f != nil && f.Code == "SkuNotAvailable" {
		return skuNotAvailable(o)
	}
	return c.checkQuota(o, count)
}

type resourceSKU struct {
	ResourceType string           `json:"resourceType"`
	Name         string           `json:"name"`
	Tier         string           `json:"tier"`
	Size         string           `json:"size,omitempty"`
	Family       string           `json:"family,omitempty"`
	Locations    []string         `json:"locations"`
	LocationInfo []skuLocation    `json:"locationInfo"`
	Capabilities []skuCapability  `json:"capabilities"`
	Restrictions []skuRestriction `json:"restrictions"`
}

type skuLocation struct {
	Location string   `json:"location"`
	Zones    []string `json:"zones"`
}

type skuCapability struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type skuRestriction struct {
	Type            string   `json:"type"`
	Values          []string `json:"values"`
	ReasonCode      string   `json:"reasonCode"`
	RestrictionInfo struct {
		Locations []string `json:"locations"`
		Zones     []string `json:"zones,omitempty"`
	} `json:"restrictionInfo"`
}

var skuFilter = regexp.MustCompile(`(?i)^location eq '([^']+)'$`)

func (c *Cloud) listSKUs(r *call) (reply, *failure) {
	locations := c.locationNames()
	if filter := r.params.Get("$filter"); filter != "" {
		match := skuFilter.FindStringSubmatch(filter)
		if match == nil {
			return reply{}, invalidParameter("The $filter '%s' is not supported; only location is.", filter)
		}
		locations = []string{scenario.Region(match[1])}
	}
	var skus []resourceSKU
	for _, location := range locations {
		// The list holds more than VM sizes.
		skus = append(skus, resourceSKU{ResourceType: "disks", Name: "Premium_LRS", Tier: "Premium", Locations: []string{location},
			LocationInfo: []skuLocation{{location, allZones}}, Capabilities: []skuCapability{{"MaxSizeGiB", "128"}}, Restrictions: []skuRestriction{}})
		for _, key := range slices.Sorted(maps.Keys(c.sizes)) {
			skus = append(skus, c.sku(c.sizes[key], location))
		}
	}
	return onePage(skus)
}

func (c *Cloud) sku(s size, location string) resourceSKU {
	entry := resourceSKU{
		ResourceType: "virtualMachines", Name: s.name, Tier: "Standard", Size: strings.TrimPrefix(s.name, "Standard_"), Family: s.family,
		Locations: []string{location}, LocationInfo: []skuLocation{{location, []string{"2", "3", "1"}}}, Restrictions: []skuRestriction{},
		Capabilities: []skuCapability{
			{"vCPUs", strconv.Itoa(s.cores)}, {"MemoryGB", strconv.Itoa(s.memoryGiB)}, {"LowPriorityCapable", "True"},
			{"HyperVGenerations", "V1,V2"}, {"PremiumIO", "True"},
			{"AcceleratedNetworkingEnabled", "True"},
		},
	}
	entry.Capabilities = append(entry.Capabilities, s.hardware()...)
	if s.gpus > 0 {
		entry.Capabilities = append(entry.Capabilities, skuCapability{"GPUs", strconv.Itoa(s.gpus)})
	}
	for _, r := range c.restrictionsOn(s.name, location) {
		restriction := skuRestriction{Type: "Location", Values: entry.Locations, ReasonCode: "NotAvailableForSubscription"}
		restriction.RestrictionInfo.Locations, restriction.RestrictionInfo.Zones = entry.Locations, r.Zones
		if len(r.Zones) > 0 {
			restriction.Type = "Zone"
		}
		entry.Restrictions = append(entry.Restrictions, restriction)
	}
	return entry
}

func (c *Cloud) locationNames() []string { return slices.Sorted(maps.Keys(c.locations)) }
