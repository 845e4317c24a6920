package config

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
)

// A reservation keeps names for their owner. A machine that carried one would
// be taken for that owner's, which may then delete it.
type reservation struct{ name, owner string }

var (
	reservedTagPrefixes = []reservation{
		{"fleettui-", model.OwnerFleettui},
		{"karpenter.", model.OwnerKarpenter},
		{"aks-managed-", model.OwnerAKS},
		{"compute.aks.", model.OwnerAKS},
		{"poolname", model.OwnerAKS},
		{"sigs.k8s.io_cluster-api", model.OwnerClusterAPI},
		{"kubernetes.io-cluster-", model.OwnerGardener},
		{"kubernetes.io-role-", model.OwnerGardener},
	}
	reservedDomains = []reservation{
		{"fleettui.io", model.OwnerFleettui},
		{"karpenter.sh", model.OwnerKarpenter},
		{"karpenter.azure.com", model.OwnerKarpenter},
		{"cluster.x-k8s.io", model.OwnerClusterAPI},
		{"gardener.cloud", model.OwnerGardener},
	}
	// A VM that joins AKS from outside needs some of AKS's labels, but not these.
	aksPoolLabels = []string{model.LabelAgentPool, model.LabelImage, "kubernetes.azure.com/nodepool-type", "agentpool"}
)

func inDomain(key, domain string) bool {
	prefix, _, found := strings.Cut(key, "/")
	return found && (prefix == domain || strings.HasSuffix(prefix, "."+domain))
}

func keyOwner(key string) string {
	if i := slices.IndexFunc(reservedDomains, func(r reservation) bool { return inDomain(key, r.name) }); i >= 0 {
		return reservedDomains[i].owner
	}
	return ""
}

func labelOwner(kind model.PoolKind, key string) string {
	switch {
	case slices.Contains(aksPoolLabels, key), kind.Has(model.MadeByAKS) && inDomain(key, "kubernetes.azure.com"):
		return model.OwnerAKS
	case inDomain(key, "node.kubernetes.io") && key != "node.kubernetes.io/instance-type", inDomain(key, "kubelet.kubernetes.io"):
		return "" // a kubelet may set these
	case inDomain(key, "kubernetes.io"), inDomain(key, "k8s.io"):
		return "Kubernetes"
	}
	return keyOwner(key)
}

// key checks the key of a label, an annotation or a taint.
func (c checker) key(path, key, owner string) {
	switch {
	case len(validation.IsQualifiedName(key)) > 0:
		c.Refuse(path, "%s is not a Kubernetes key; use up to 63 letters, digits and - _ . after an optional domain/", yamlfile.Quote(key))
	case owner != "":
		c.Refuse(path, "%s is reserved for %s; choose another key", yamlfile.Quote(key), owner)
	}
}

func (c checker) labelValue(path, value string) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		c.Refuse(path, "%s is not a label value; use up to 63 letters, digits and - _ . with a letter or digit at each end", yamlfile.Quote(value))
	}
}

func (c checker) labels(at string, kind model.PoolKind, labels map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		c.key(at+"."+key, key, labelOwner(kind, key))
		c.labelValue(at+"."+key, labels[key])
	}
	return labels
}

func (c checker) annotations(at string, annotations map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		c.key(at+"."+key, key, keyOwner(key))
	}
	return annotations
}

func (c checker) taint(path, value string) model.Taint {
	taint, err := model.ParseTaint(strings.TrimSpace(value))
	if err != nil {
		c.Refuse(path, "%v", err)
		return taint
	}
	c.key(path, taint.Key, keyOwner(taint.Key))
	c.labelValue(path, taint.Value)
	return taint
}

// maxTags leaves room, of Azure's 50, for our own tags and AKS's.
const maxTags = 30

func (c checker) tags(at string, tags map[string]string) model.Tags {
	if len(tags) > maxTags {
		c.Refuse(at, "there are %d tags, and room for %d beside those that fleettui and AKS add; remove some", len(tags), maxTags)
	}
	names := unique{}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		path, lower := at+"."+name, strings.ToLower(name)
		names.add(c, path, lower)
		switch i := slices.IndexFunc(reservedTagPrefixes, func(r reservation) bool { return strings.HasPrefix(lower, r.name) }); {
		case i >= 0:
			c.Refuse(path, "%s is reserved for %s; choose another name", yamlfile.Quote(name), reservedTagPrefixes[i].owner)
		case name == "" || len(name) > 128 || strings.ContainsAny(name, `<>%&\?/,`) || model.Clean(name) != name:
			c.Refuse(path, `%s is not a tag name; use up to 128 characters, and none of < > %% & \ ? / or a comma`, yamlfile.Quote(name))
		case utf8.RuneCountInString(tags[name]) > 256:
			c.Refuse(path, "the value is longer than the 256 characters that Azure takes; shorten it")
		}
	}
	if len(strings.Join(slices.Collect(maps.Keys(tags)), ",")) > 256 {
		c.Refuse(at, "the names come to more than the 256 characters in which %s records them; shorten or remove some", model.TagApplied)
	}
	return tags
}
