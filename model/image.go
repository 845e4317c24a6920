package model

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Image names a machine image in one of four forms:
//
//	AKSUbuntu-2204gen2containerd-202410.27.0                an AKS node image
//	/subscriptions/…/galleries/g/images/i/versions/1.2.3    a gallery version
//	/CommunityGalleries/g/Images/i/Versions/1.2.3           a community gallery version
//	Canonical:ubuntu-24_04-lts:server:24.04.202510010       a marketplace version
//
// With no version, or the version "latest", it follows the latest.
type Image string

// ImageSource says which form an Image has.
type ImageSource string

// The sources of images.
const (
	ImageAKS         ImageSource = "aks"
	ImageGallery     ImageSource = "gallery"
	ImageCommunity   ImageSource = "community"
	ImageMarketplace ImageSource = "marketplace"
)

// Source says where the image comes from.
func (i Image) Source() ImageSource {
	switch {
	case ID(i).Within("/CommunityGalleries"):
		return ImageCommunity
	case strings.HasPrefix(string(i), "/"):
		return ImageGallery
	case strings.Contains(string(i), ":"):
		return ImageMarketplace
	}
	return ImageAKS
}

// An AKS version may end in the date of a security patch.
var aksImage = regexp.MustCompile(`^(.*?)-(latest|\d+\.\d+\.\d+(?:-\d+\.\d+\.\d+)?)$`)

func (i Image) split() (family Image, version string) {
	text := string(i)
	switch i.Source() {
	case ImageAKS:
		if match := aksImage.FindStringSubmatch(text); match != nil {
			return Image(match[1]), match[2]
		}
	case ImageMarketplace:
		if strings.Count(text, ":") == 3 {
			at := strings.LastIndexByte(text, ':')
			return i[:at], text[at+1:]
		}
	case ImageGallery, ImageCommunity:
		id := ID(i)
		if parent := id.Parent(); id.Is(parent + "/versions/" + ID(id.Name())) {
			return Image(parent), id.Name()
		}
	}
	return i, ""
}

// Family is the image without its version.
func (i Image) Family() Image {
	family, _ := i.split()
	return family
}

// Version is the pinned version, or "" if the image follows the latest.
func (i Image) Version() string {
	if _, version := i.split(); !strings.EqualFold(version, "latest") {
		return version
	}
	return ""
}

// At is the same family at another version.
func (i Image) At(version string) Image {
	separator := "/versions/"
	switch i.Source() {
	case ImageAKS:
		separator = "-"
	case ImageMarketplace:
		separator = ":"
	case ImageCommunity:
		separator = "/Versions/"
	}
	return i.Family() + Image(separator+version)
}

// Is reports whether both name the same version of the same image.
func (i Image) Is(other Image) bool { return strings.EqualFold(string(i), string(other)) }

// Before reports whether other is a later version of the same image. Images
// of different families have no order.
func (i Image) Before(other Image) bool {
	return i.Family().Is(other.Family()) && CompareVersions(i.Version(), other.Version()) < 0
}

// Short is the image without the path of its gallery: its name and version.
func (i Image) Short() string {
	if source := i.Source(); source != ImageGallery && source != ImageCommunity {
		return string(i)
	}
	family, version := i.split()
	return strings.TrimSuffix(ID(family).Name()+"/"+version, "/")
}

// CompareVersions orders dotted versions as numbers, so 1.10 follows 1.9.
func CompareVersions(a, b string) int {
	return slices.CompareFunc(versionParts(a), versionParts(b), cmp.Compare)
}

// VersionMatches reports whether have is want, to want's precision: 1.32.7 matches 1.32.
func VersionMatches(have, want string) bool {
	haveParts, wantParts := versionParts(have), versionParts(want)
	return len(haveParts) >= len(wantParts) && slices.Equal(haveParts[:len(wantParts)], wantParts)
}

func versionParts(version string) []uint64 {
	var parts []uint64
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		part, _ := strconv.ParseUint(digits, 10, 64) // an overflow gives the largest value, which still orders
		parts = append(parts, part)
	}
	return parts
}
