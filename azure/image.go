package azure

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// AKS publishes its node images in galleries of its own, and again in community galleries.
var (
	aksGallery   = regexp.MustCompile(`(?i)/resourceGroups/AKS-[^/]+/providers/Microsoft\.Compute/galleries/(AKS[^/]+)/images/(?:windows-)?([^/]+)/versions/([^/]+)$`)
	aksCommunity = regexp.MustCompile(`(?i)^/CommunityGalleries/(AKS[a-z]+)-[0-9a-f-]{36}/images/([^/]+)/versions/([^/]+)$`)
)

// ImageOf names an image as AKS does where it is one of AKS's, and otherwise by its ID or URN.
func ImageOf(reference armcompute.ImageReference, tags model.Tags) model.Image {
	image := model.Image(cmp.Or(text(reference.ID), text(reference.CommunityGalleryImageID), text(reference.SharedGalleryImageID)))
	if image == "" && value(reference.Publisher) != "" {
		image = model.Image(text(reference.Publisher) + ":" + text(reference.Offer) + ":" + text(reference.SKU) + ":" + cmp.Or(text(reference.Version), "latest"))
	}
	if exact := text(reference.ExactVersion); exact != "" && image != "" && image.Version() == "" {
		image = image.At(exact)
	}
	match := aksGallery.FindStringSubmatch(string(image))
	// A VM of ours keeps the spelling of its template, to which it is compared.
	if match == nil && tags.Get(model.TagPool) == "" {
		match = aksCommunity.FindStringSubmatch(string(image))
	}
	if match != nil {
		return model.Image(strings.Join(match[1:], "-"))
	}
	return image
}

func referenceTo(image model.Image) (*armcompute.ImageReference, error) {
	version := cmp.Or(image.Version(), "latest")
	switch image.Source() {
	case model.ImageGallery:
		if image.Version() == "" {
			image = image.Family()
		}
		return &armcompute.ImageReference{ID: new(string(image))}, nil
	case model.ImageCommunity:
		return &armcompute.ImageReference{CommunityGalleryImageID: new(string(image.At(version)))}, nil
	case model.ImageMarketplace:
		if urn := strings.Split(string(image.Family()), ":"); len(urn) == 3 {
			return &armcompute.ImageReference{Publisher: &urn[0], Offer: &urn[1], SKU: &urn[2], Version: &version}, nil
		}
	case model.ImageAKS:
	}
	return nil, armerror.Invalid("a VM cannot be made from the image "+quoted(image), imageForms)
}

const imageForms = "give a gallery ID, a community gallery ID or PUBLISHER:OFFER:SKU:VERSION"

// ImageVersions lists the versions of a gallery or marketplace image that may count as latest, oldest first.
func (c *Client) ImageVersions(ctx context.Context, in model.Region, family model.Image) ([]model.Image, error) {
	family, in.Location = family.Family(), RegionName(in.Location)
	var versions []string
	var err error
	switch family.Source() {
	case model.ImageGallery:
		versions, err = c.galleryVersions(ctx, in, model.ID(family))
	case model.ImageCommunity:
		versions, err = c.communityVersions(ctx, in, model.ID(family))
	case model.ImageMarketplace:
		versions, err = c.marketplaceVersions(ctx, in, family)
	case model.ImageAKS:
		err = armerror.Invalid("Azure lists no versions of "+quoted(family), imageForms)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(versions, model.CompareVersions)
	return model.Map(versions, family.At), nil
}

func (c *Client) galleryVersions(ctx context.Context, in model.Region, image model.ID) ([]string, error) {
	if err := checkID(image, "microsoft.compute/galleries/images"); err != nil {
		return nil, err
	}
	var versions []string
	pager := sdk(c, armcompute.NewGalleryImageVersionsClient, image.Subscription()).
		NewListByGalleryImagePager(image.Group(), image.Parent().Name(), image.Name(), nil)
	err := eachPage(ctx, pager, func(page armcompute.GalleryImageVersionsClientListByGalleryImageResponse) {
		for _, version := range present(page.Value) {
			if mayBeLatest(value(version.Properties), in.Location) {
				versions = append(versions, text(version.Name))
			}
		}
	})
	return versions, err
}

// mayBeLatest also rules out a version that is still being built, or is not replicated to the region.
func mayBeLatest(p armcompute.GalleryImageVersionProperties, location string) bool {
	publishing, state := value(p.PublishingProfile), text(p.ProvisioningState)
	if value(publishing.ExcludeFromLatest) || state == model.StateCreating || state == model.StateFailed || state == model.StateDeleting {
		return false
	}
	return len(publishing.TargetRegions) == 0 || location == "" || slices.ContainsFunc(present(publishing.TargetRegions), func(target *armcompute.TargetRegion) bool {
		return RegionName(value(target.Name)) == location && !value(target.ExcludeFromLatest)
	})
}

func (c *Client) communityVersions(ctx context.Context, in model.Region, image model.ID) ([]string, error) {
	if strings.Count(string(image), "/") != 4 {
		return nil, armerror.Invalid(quoted(image)+" is not a community gallery image", "write it as /CommunityGalleries/GALLERY/Images/IMAGE")
	}
	var versions []string
	pager := sdk(c, armcompute.NewCommunityGalleryImageVersionsClient, in.Subscription).NewListPager(in.Location, image.Parent().Name(), image.Name(), nil)
	err := eachPage(ctx, pager, func(page armcompute.CommunityGalleryImageVersionsClientListResponse) {
		for _, version := range present(page.Value) {
			if !value(value(version.Properties).ExcludeFromLatest) {
				versions = append(versions, text(version.Name))
			}
		}
	})
	return versions, err
}

func (c *Client) marketplaceVersions(ctx context.Context, in model.Region, family model.Image) ([]string, error) {
	image, err := referenceTo(family)
	if err != nil {
		return nil, err
	}
	reply, err := sdk(c, armcompute.NewVirtualMachineImagesClient, in.Subscription).List(ctx, in.Location, *image.Publisher, *image.Offer, *image.SKU, nil)
	var versions []string
	for _, version := range present(reply.VirtualMachineImageResourceArray) {
		versions = append(versions, text(version.Name))
	}
	return versions, armerror.Classify(err)
}
