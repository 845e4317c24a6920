package arm

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	aksImagePrefix    = "AKSUbuntu-2204gen2containerd-"
	aksGalleryImage   = "/subscriptions/a1b2c3d4-0000-4000-a000-00000000a4c5/resourceGroups/AKS-Ubuntu/providers/Microsoft.Compute/galleries/AKSUbuntu/images/2204gen2containerd"
	aksCommunityImage = "/CommunityGalleries/AKSUbuntu-38d80f77-467a-481f-a8d4-09b6d4220bd2/Images/2204gen2containerd"
)

// Default versions, oldest first. The gallery's are in one order as numbers and another as text.
var (
	aksImageVersions    = []string{"202608.11.0", "202610.06.0", "202612.08.0"}
	galleryImages       = []string{"1.8.0", "1.9.0", "1.10.0"}
	marketplaceVersions = []string{"24.04.202608110", "24.04.202610060", "24.04.202612080"}
)

type imageDefinition struct {
	id       string // A gallery or community gallery image's ID, or publisher:offer:sku.
	versions []string
	excluded []string
}

type imageReference struct {
	ID                      string `json:"id,omitempty"`
	CommunityGalleryImageID string `json:"communityGalleryImageId,omitempty"`
	Publisher               string `json:"publisher,omitempty"`
	Offer                   string `json:"offer,omitempty"`
	SKU                     string `json:"sku,omitempty"`
	Version                 string `json:"version,omitempty"`
	ExactVersion            string `json:"exactVersion,omitempty"`
}

func (c *Cloud) defaultGalleryImage() string {
	return resourceID(c.scn.Subscription, "images", "Microsoft.Compute/galleries", "fleet/images/node")
}

func (c *Cloud) seedImages() {
	for _, image := range c.scn.Images {
		definition := c.offerImage(image.ID)
		definition.excluded = image.Excluded
		if len(image.Versions) > 0 {
			definition.versions = slices.Clone(image.Versions)
		}
	}
	for _, id := range []string{
		c.defaultGalleryImage(), aksGalleryImage, aksCommunityImage, "Canonical:ubuntu-24_04-lts:server", "microsoft-dsvm:ubuntu-hpc:2404",
	} {
		c.offerImage(id)
	}
}

// offerImage returns a definition that the scenario names, adding it with default versions if it is new.
func (c *Cloud) offerImage(id string) *imageDefinition {
	key := strings.ToLower(id)
	if c.images[key] != nil {
		return c.images[key]
	}
	versions := galleryImages
	switch a := parseAddress(id); {
	case id == aksGalleryImage || id == aksCommunityImage:
		versions = aksImageVersions
	case strings.Contains(id, ":"):
		versions = marketplaceVersions
	case a.group != "":
		c.addGroup(a.subscription, a.group, scenario.DefaultLocation)
	}
	c.images[key] = &imageDefinition{id: id, versions: slices.Clone(versions)}
	return c.images[key]
}

func (c *Cloud) aksImage() *imageDefinition { return c.offerImage(aksGalleryImage) }

func (d *imageDefinition) latest() string { return d.versions[len(d.versions)-1] }

func (d *imageDefinition) previous() string { return d.versions[max(len(d.versions)-2, 0)] }

func (d *imageDefinition) has(version string) bool {
	return slices.Contains(d.versions, version) || slices.Contains(d.excluded, version)
}

func (d *imageDefinition) community() bool {
	return strings.HasPrefix(strings.ToLower(d.id), "/communitygalleries/")
}

func (d *imageDefinition) reference(version string) imageReference {
	if urn := strings.Split(d.id, ":"); len(urn) == 3 {
		return imageReference{Publisher: urn[0], Offer: urn[1], SKU: urn[2], Version: version, ExactVersion: version}
	}
	if d.community() {
		return imageReference{CommunityGalleryImageID: d.id + "/Versions/" + version, ExactVersion: version}
	}
	return imageReference{ID: d.id + "/versions/" + version, ExactVersion: version}
}

// resolveImage finds the definition and the exact version that a reference means.
func (c *Cloud) resolveImage(ref imageReference) (*imageDefinition, string, *failure) {
	sources := slices.DeleteFunc([]string{ref.ID, ref.CommunityGalleryImageID, ref.Publisher}, func(s string) bool { return s == "" })
	if len(sources) != 1 {
		return nil, "", invalidParameter("The imageReference must name exactly one image.")
	}
	key, version, _ := strings.Cut(strings.ToLower(sources[0]), "/versions/")
	code := "GalleryImageNotFound"
	if ref.Publisher != "" {
		key, version, code = strings.ToLower(ref.Publisher+":"+ref.Offer+":"+ref.SKU), ref.Version, "PlatformImageNotFound"
		if version == "" {
			return nil, "", invalidParameter("Required parameter 'imageReference.version' is missing.")
		}
	}
	definition := c.images[key]
	if definition != nil && matchesIfSet(version, "latest") {
		version = definition.latest()
	}
	if definition == nil || !definition.has(version) || definition.community() != (ref.CommunityGalleryImageID != "") {
		return nil, "", fail(http.StatusNotFound, code, "The image '%s' version '%s' is not available.", key, cmp.Or(version, "latest"))
	}
	return definition, version, nil
}

// PublishImage makes a version the latest of the image that a pool runs. AKS pools share one image.
func (c *Cloud) PublishImage(poolName, version string) error {
	return c.inNamedPool(poolName, func(p *pool) error {
		definitions := []*imageDefinition{p.image}
		if p.runsAKSImage() {
			definitions = []*imageDefinition{c.aksImage(), c.offerImage(aksCommunityImage)}
		}
		version = strings.TrimPrefix(version, aksImagePrefix)
		if p.image.has(version) {
			return fmt.Errorf("image version %s exists already", version)
		}
		for _, definition := range definitions {
			definition.versions = append(definition.versions, version)
		}
		return nil
	})
}

type imageVersion struct {
	ID         string                  `json:"id,omitempty"`
	Name       string                  `json:"name"`
	Type       string                  `json:"type,omitempty"`
	Location   string                  `json:"location"`
	Identifier map[string]string       `json:"identifier,omitempty"`
	Properties *imageVersionProperties `json:"properties,omitempty"`
}

type imageVersionProperties struct {
	publishing                    // A community gallery puts these at the top.
	PublishingProfile *publishing `json:"publishingProfile,omitempty"`
	ProvisioningState string      `json:"provisioningState,omitempty"`
}

type publishing struct {
	PublishedDate     time.Time           `json:"publishedDate,omitzero"`
	ExcludeFromLatest *bool               `json:"excludeFromLatest,omitempty"`
	TargetRegions     []map[string]string `json:"targetRegions,omitempty"`
}

// getImageVersions serves the versions of a gallery, community gallery or marketplace image, or one of them.
func (c *Cloud) getImageVersions(r *call) (reply, *failure) {
	path := r.id
	if r.name != "" {
		path = parent(path, 1)
	}
	segments := strings.Split(path, "/")
	id, location := parent(path, 1), scenario.DefaultLocation
	marketplace := strings.Contains(r.kind, "/publishers/")
	switch {
	case marketplace:
		id, location = segments[8]+":"+segments[12]+":"+segments[14], segments[6]
	case r.group == "":
		id, location = "/"+strings.Join(segments[7:11], "/"), segments[6]
	}
	definition := c.images[strings.ToLower(id)]
	if definition == nil {
		return reply{}, fail(http.StatusNotFound, "NotFound", "The image '%s' was not found.", id)
	}

	var list []imageVersion
	for _, name := range slices.Sorted(slices.Values(slices.Concat(definition.versions, definition.excluded))) {
		published := publishing{PublishedDate: c.started.Add(-defaultClusterAge), ExcludeFromLatest: new(slices.Contains(definition.excluded, name))}
		version := imageVersion{ID: path + "/" + name, Name: name, Location: location}
		switch {
		case definition.community():
			version.ID, version.Identifier = "", map[string]string{"uniqueId": definition.reference(name).CommunityGalleryImageID}
			version.Properties = &imageVersionProperties{publishing: published}
		case !marketplace:
			for _, region := range c.locationNames() {
				published.TargetRegions = append(published.TargetRegions, map[string]string{"name": region})
			}
			version.Type = "Microsoft.Compute/galleries/images/versions"
			version.Properties = &imageVersionProperties{PublishingProfile: &published, ProvisioningState: stateSucceeded}
		}
		if r.name == name || r.name == "latest" && name == definition.latest() {
			return ok(version)
		}
		list = append(list, version)
	}
	switch {
	case r.name != "":
		return reply{}, fail(http.StatusNotFound, "NotFound", "The image '%s' has no version '%s'.", id, r.name)
	case marketplace:
		return ok(list) // This list alone is a bare array.
	}
	return onePage(list)
}
