package config

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"text/template"
	"unicode/utf8"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
)

// Image is a machine image from exactly one source.
type Image struct {
	// An AKS node image, such as AKSUbuntu-2204gen2containerd-202410.27.0. For aks-machines only.
	AKS string `yaml:"aks"`
	// A marketplace image, as publisher:offer:sku or publisher:offer:sku:version.
	Marketplace string `yaml:"marketplace"`
	// The resource ID of a gallery image, or of one of its versions.
	Gallery string `yaml:"gallery"`
	// A community gallery image, as /CommunityGalleries/NAME/Images/NAME, with /Versions/VERSION to pin it.
	Community string `yaml:"community"`
}

// OSDisk describes a machine's OS disk.
type OSDisk struct {
	// Its size. The default is the image's.
	SizeGB int `yaml:"sizeGB" jsonschema:"minimum=1,maximum=4095"`
	// Ephemeral or Managed. For vms, also a storage account type such as Premium_LRS.
	Type string `yaml:"type"`
	// The resource ID of a disk encryption set. For vms only.
	EncryptionSet string `yaml:"encryptionSet"`
}

// CloudInit is a Go text/template, from exactly one source.
type CloudInit struct {
	// A file, relative to this one.
	File string `yaml:"file"`
	// The text itself.
	Inline string `yaml:"inline"`
}

var (
	aksImage         = regexp.MustCompile(`^(?i)AKS[a-z0-9]+-[a-z0-9.-]+$`)
	marketplaceImage = regexp.MustCompile(`^[\w.-]+:[\w.-]+:[\w.-]+(:((?i)latest|\d+\.\d+\.\d+))?$`)
	communityImage   = regexp.MustCompile(`^(?i)/CommunityGalleries/\w[\w.-]*/Images/\w[\w.-]*(/Versions/(latest|\d+\.\d+\.\d+))?$`)
	imageVersion     = regexp.MustCompile(`^(\d+\.\d+\.\d+)?$`)
	osSKU            = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)
	userName         = regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`)
	publicKey        = regexp.MustCompile(`^ssh-(rsa|ed25519) [A-Za-z0-9+/]+=*( .*)?$`)
)

func (c checker) image(at string, kind model.PoolKind, image *Image) model.Image {
	if image == nil {
		return ""
	}
	given := 0
	for _, source := range []string{image.AKS, image.Marketplace, image.Gallery, image.Community} {
		if source != "" {
			given++
		}
	}
	switch {
	case given != 1:
		c.Refuse(at, "give exactly one of aks, marketplace, gallery and community")
	case kind.Has(model.MadeByAKS) && image.AKS == "":
		c.Refuse(at, "AKS makes machines only from its own node images; give aks, or use a pool of kind vms")
	case !kind.Has(model.MadeByAKS) && image.AKS != "":
		c.Refuse(at+".aks", "AKS node images are only for aks-machines; give marketplace, gallery or community")
	case image.AKS != "":
		return model.Image(c.shaped(at+".aks", image.AKS, aksImage, "an AKS node image, such as AKSUbuntu-2204gen2containerd-202410.27.0"))
	case image.Marketplace != "":
		return model.Image(c.shaped(at+".marketplace", image.Marketplace, marketplaceImage, "a marketplace image; write publisher:offer:sku, and :1.2.3 to pin it"))
	case image.Community != "":
		return model.Image(c.shaped(at+".community", image.Community, communityImage, "a community image; write /CommunityGalleries/NAME/Images/NAME, and /Versions/1.2.3 to pin it"))
	default:
		gallery := model.Image(strings.TrimSpace(image.Gallery))
		if c.id(at+".gallery", string(gallery.Family()), "microsoft.compute/galleries/images") != "" {
			c.shaped(at+".gallery", gallery.Version(), imageVersion, "an image version, such as 1.2.3 or latest")
		}
		return gallery
	}
	return ""
}

func (c checker) build(at string, kind model.PoolKind, p Pool) model.Build {
	diskTypes, securityTypes := []string{"Ephemeral", "Managed"}, []string{"TrustedLaunch"}
	if kind.Has(model.GrowsByVM) {
		diskTypes = append(diskTypes, "Standard_LRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Premium_LRS", "Premium_ZRS")
		securityTypes = append(securityTypes, "ConfidentialVM")
	}
	ids := func(resourceType string) func(path, value string) model.ID {
		return func(path, value string) model.ID { return c.id(path, value, resourceType) }
	}
	build := model.Build{
		MaxPods:        c.within(at+".maxPods", p.MaxPods, 10, 250),
		OSDiskGB:       c.within(at+".osDisk.sizeGB", p.OSDisk.SizeGB, 1, 4095),
		OSDiskType:     c.choice(at+".osDisk.type", p.OSDisk.Type, diskTypes...),
		EncryptionSet:  c.id(at+".osDisk.encryptionSet", p.OSDisk.EncryptionSet, "microsoft.compute/diskencryptionsets"),
		OSSKU:          c.shaped(at+".osSKU", p.OSSKU, osSKU, "an OS SKU, such as Ubuntu or AzureLinux"),
		Mode:           c.choice(at+".mode", p.Mode, model.ModeUser, model.ModeSystem),
		SecurityType:   c.choice(at+".securityType", p.SecurityType, securityTypes...),
		AdminUser:      c.shaped(at+".adminUser", p.AdminUser, userName, "a Linux user name"),
		SSHKeys:        each(c, at+".sshKeys", p.SSHKeys, c.sshKey),
		Identities:     each(c, at+".identities", p.Identities, ids("microsoft.managedidentity/userassignedidentities")),
		SecurityGroup:  c.id(at+".securityGroup", p.SecurityGroup, "microsoft.network/networksecuritygroups"),
		BackendPools:   each(c, at+".backendPools", p.BackendPools, ids("microsoft.network/loadbalancers/backendaddresspools")),
		PublicIP:       p.PublicIP,
		NoIPForwarding: p.IPForwarding != nil && !*p.IPForwarding,
	}
	switch {
	case build.EncryptionSet == "":
	case !kind.Has(model.GrowsByVM):
		c.Refuse(at+".osDisk.encryptionSet", "AKS takes its disk encryption set from the cluster; remove it")
	case build.OSDiskType == "Ephemeral":
		c.Refuse(at+".osDisk.encryptionSet", "an Ephemeral disk takes no encryption set; remove one of the two")
	}
	if build.Mode == model.ModeSystem && p.Spot {
		c.Refuse(at+".spot", "System machines cannot be spot; remove one of the two")
	}
	if len(p.Regions) > 1 && (p.SecurityGroup != "" || p.OSDisk.EncryptionSet != "" || len(p.BackendPools) > 0) {
		c.Refuse(at+".regions", "a securityGroup, encryptionSet or backend pool serves one region only; declare a pool for each region")
	}
	if p.CloudInit != nil {
		text := c.cloudInit(at+".cloudInit", *p.CloudInit)
		digest := sha256.Sum256([]byte(text))
		build.CloudInit, build.CloudInitDigest = model.Secret(text), hex.EncodeToString(digest[:])
	}
	return build
}

// sshKey never shows the value, which may be a private key given by mistake.
func (c checker) sshKey(path, value string) string {
	if value = strings.TrimSpace(value); !publicKey.MatchString(value) {
		c.Refuse(path, "this is not a public key; paste the line in your .pub file, which starts with ssh-ed25519 or ssh-rsa")
		return ""
	}
	return value
}

// maxCloudInit is what Azure takes as a VM's custom data.
const maxCloudInit = 65535

// cloudInit is the template's text with \n line ends, so that its digest is the same on every system.
func (c checker) cloudInit(at string, source CloudInit) string {
	if (source.File == "") == (source.Inline == "") {
		c.Refuse(at, "give exactly one of file and inline")
		return ""
	}
	text := source.Inline
	if source.File != "" {
		data, err := yamlfile.Read(c.path(source.File))
		if err != nil {
			c.Refuse(at+".file", "%v", err)
			return ""
		}
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(yamlfile.Text(data)))
	}
	switch {
	case strings.TrimSpace(text) == "":
		c.Refuse(at, "the template is empty, so no VM would join; fill it in")
	case source.File != "" && (!utf8.ValidString(text) || strings.ContainsFunc(text, isControl)):
		c.Refuse(at+".file", "the template is not UTF-8 text, or holds a control character; check the file, and save it as UTF-8")
	case len(text) > maxCloudInit:
		c.Refuse(at, "the template is %d bytes, and Azure takes %d; shorten it", len(text), maxCloudInit)
	default:
		if _, err := template.New("cloudInit").Parse(text); err != nil {
			c.Refuse(at, "this is not a Go template: %v", err)
		}
	}
	return text
}

func isControl(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }
