package model_test

import (
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestImageForms(t *testing.T) {
	const gallery = groupID + "/providers/Microsoft.Compute/galleries/g/images/node"
	for _, c := range []struct{ image, family, version, short string }{
		{"AKSUbuntu-2204gen2containerd-202410.27.0", "AKSUbuntu-2204gen2containerd", "202410.27.0", "AKSUbuntu-2204gen2containerd-202410.27.0"},
		{"AKSUbuntu-2204-202410.27.0-2024.12.01", "AKSUbuntu-2204", "202410.27.0-2024.12.01", "AKSUbuntu-2204-202410.27.0-2024.12.01"},
		{gallery + "/versions/1.2.3", gallery, "1.2.3", "node/1.2.3"},
		{gallery, gallery, "", "node"},
		{"/CommunityGalleries/g/Images/i/Versions/latest", "/CommunityGalleries/g/Images/i", "", "i/latest"},
		{"Canonical:ubuntu:server:24.04.1", "Canonical:ubuntu:server", "24.04.1", "Canonical:ubuntu:server:24.04.1"},
	} {
		image := model.Image(c.image)
		modeltest.Equal(t, "family", string(image.Family()), c.family)
		modeltest.Equal(t, "version", image.Version(), c.version)
		modeltest.Equal(t, "short", image.Short(), c.short)
		modeltest.Equal(t, "1.9.0 is before 1.10.0", image.At("1.9.0").Before(image.At("1.10.0")), true)
	}
	modeltest.Equal(t, "families have an order", model.Image("AKSUbuntu-2204-1.0.0").Before("AKSAzureLinux-V3-2.0.0"), false)
	modeltest.Equal(t, "1.32.7 is 1.32", model.VersionMatches("1.32.7", "1.32"), true)
	modeltest.Equal(t, "1.32.7 is 1.3", model.VersionMatches("1.32.7", "1.3"), false)
}
