package config

import (
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
)

// Cluster holds the settings of one cluster.
type Cluster struct {
	// The name to show. It finds the AKS cluster of that name, unless id or context finds another. VMs that fleettui makes are tagged
	// with it, so every operator must use the same one.
	Name string `yaml:"name" jsonschema:"required"`
	// The kubeconfig context, which a cluster that is not AKS needs. The default is the one whose server is the AKS cluster's.
	Context string `yaml:"context"`
	// The resource ID of the AKS cluster.
	ID string `yaml:"id"`
	// The context of the Cluster API or Gardener management cluster, which a sweep asks about their machines.
	ManagementContext string `yaml:"managementContext"`
	// Refuse every change to this cluster, under any context with the same server. Give context too: while the entry is found neither in
	// Azure nor in the kubeconfig, clusters that only a context names are refused as well.
	ReadOnly bool `yaml:"readonly"`
	// If no context leads to it, reach it through AKS even without Entra ID, by its admin key. The key stays in memory.
	AdminCredential bool `yaml:"adminCredential"`
	// Its stage in an upgrade of several clusters, from 1. Lower stages go first, equal ones side by side, and clusters with none last.
	Stage *int `yaml:"stage"`
	// Maintenance windows, in place of those that AKS has.
	Windows []Window `yaml:"windows"`
	// Rules that prove the cluster's provisioner made a resource, so that it may be swept.
	Orphans []OrphanRule `yaml:"orphans"`
	// The pools that need a template. Other pools are found without config.
	Pools []Pool `yaml:"pools"`
}

// OrphanRule matches by tags, or by a name pattern within a resource group or subnet. All that it gives must match.
type OrphanRule struct {
	// Tags that the resource has.
	Tags map[string]string `yaml:"tags" loose:"true"`
	// The name or resource ID of the resource group that holds it.
	ResourceGroup string `yaml:"resourceGroup"`
	// The resource ID of the subnet that it is in.
	Subnet string `yaml:"subnet"`
	// A pattern for its name, with * and ?. Case is ignored.
	Name string `yaml:"name"`
}

// In a regexp, a counted repeat of \pL takes milliseconds to compile, at every start, so lengths are checked apart.
var (
	clusterName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]*$`)
	groupName   = regexp.MustCompile(`^[\pL\pN_.()-]+$`)
)

// maxClusterName keeps a name within a tag's value.
const maxClusterName = 128

// unique refuses a value that an earlier item gave.
type unique map[string]string

func (u unique) add(c checker, path, value string) {
	if earlier, found := u[value]; found && value != "" {
		c.Refuse(path, "%s is also given at %s; keep one", yamlfile.Quote(value), earlier)
	}
	u[value] = path
}

func (c checker) clusters(clusters []Cluster) []model.ClusterSpec {
	var specs []model.ClusterSpec
	names, contexts, ids, scaleSets := unique{}, unique{}, unique{}, unique{}
	for i, cluster := range clusters {
		at := item("clusters", i)
		spec := model.ClusterSpec{
			Name:              c.shaped(at+".name", cluster.Name, clusterName, "a cluster name; use letters, digits and _ . @ - with no spaces"),
			Context:           cluster.Context,
			ID:                c.id(at+".id", cluster.ID, model.TypeCluster),
			ManagementContext: cluster.ManagementContext,
			ReadOnly:          cluster.ReadOnly,
			AdminCredential:   cluster.AdminCredential,
		}
		c.need(at+".name", spec.Name != "", "the cluster a name")
		if utf8.RuneCountInString(spec.Name) > maxClusterName {
			c.Refuse(at+".name", "the name is longer than %d characters; shorten it", maxClusterName)
		}
		if cluster.Stage != nil {
			if spec.Stage = *cluster.Stage; spec.Stage < 1 {
				c.Refuse(at+".stage", "%d is not a stage; give a whole number from 1, which goes first", spec.Stage)
			}
		}
		names.add(c, at+".name", strings.ToLower(spec.Name))
		contexts.add(c, at+".context", spec.Context)
		ids.add(c, at+".id", string(spec.ID.Key()))

		for j, window := range cluster.Windows {
			spec.Windows = append(spec.Windows, c.window(item(at+".windows", j), window))
		}
		for j, rule := range cluster.Orphans {
			spec.OrphanRules = append(spec.OrphanRules, c.orphanRule(item(at+".orphans", j), rule))
		}
		pools := unique{}
		for j, pool := range cluster.Pools {
			at := item(at+".pools", j)
			declared := c.pool(at, pool)
			pools.add(c, at+".name", declared.Name)
			scaleSets.add(c, at+".scaleSet", string(declared.ScaleSet.Key()))
			spec.Pools = append(spec.Pools, declared)
		}
		specs = append(specs, spec)
	}
	return specs
}

func (c checker) orphanRule(at string, rule OrphanRule) model.OrphanRule {
	clean := model.OrphanRule{
		Tags:          rule.Tags,
		ResourceGroup: strings.TrimSpace(rule.ResourceGroup),
		Subnet:        c.id(at+".subnet", rule.Subnet, model.TypeSubnet),
		Name:          strings.TrimSpace(rule.Name),
	}
	if !groupID.MatchString(clean.ResourceGroup) {
		c.shaped(at+".resourceGroup", clean.ResourceGroup, groupName, "the name or the ID of a resource group")
	}
	if _, err := path.Match(clean.Name, ""); err != nil {
		c.Refuse(at+".name", "%s is not a pattern; use * for any text and ? for one character", yamlfile.Quote(rule.Name))
	}
	if scoped := clean.ResourceGroup != "" || strings.TrimSpace(rule.Subnet) != ""; len(rule.Tags) == 0 && (!scoped || clean.Name == "") {
		c.Refuse(at, "this rule proves too little; give tags, or a name pattern with a resourceGroup or a subnet")
	}
	return clean
}
