package sim

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// sshKey has the form of a public key. No private key goes with it.
const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA simulated"

// cloudInit holds what the simulated VMs read: a token, labels, taints, a pod limit and a version.
const cloudInit = `#cloud-config
write_files:
  - path: /etc/default/kubelet
    content: |
      KUBERNETES_VERSION={{.Version}}
      KUBELET_EXTRA_ARGS=--node-labels={{.Labels}} --register-with-taints={{.Taints}}{{if .MaxPods}} --max-pods={{.MaxPods}}{{end}} --provider-id={{.ProviderID}}
runcmd:
  - kubeadm join {{.Endpoint}} --token {{.Token}} --discovery-token-ca-cert-hash {{.CACertHash}}
`

// These mirror the part of fleettui's config that points it at a simulator.
type (
	configFile struct {
		Azure struct {
			Endpoint      string   `yaml:"endpoint"`
			Credential    string   `yaml:"credential"`
			Subscriptions []string `yaml:"subscriptions"`
			DirectConnect bool     `yaml:"directConnect,omitempty"`
		} `yaml:"azure"`
		Prices struct {
			Endpoint string `yaml:"endpoint"`
		} `yaml:"prices"`
		Kubeconfig string          `yaml:"kubeconfig,omitempty"`
		Clusters   []configCluster `yaml:"clusters,omitempty"`
	}
	configCluster struct {
		Name            string       `yaml:"name"`
		Context         string       `yaml:"context,omitempty"`
		ID              string       `yaml:"id,omitempty"`
		AdminCredential bool         `yaml:"adminCredential,omitempty"`
		Pools           []configPool `yaml:"pools,omitempty"`
	}
	configPool struct {
		Name              string            `yaml:"name"`
		Kind              scenario.Kind     `yaml:"kind"`
		Count             int               `yaml:"count,omitempty"`
		Min               int               `yaml:"min,omitempty"`
		ResourceGroup     string            `yaml:"resourceGroup,omitempty"`
		ScaleSet          string            `yaml:"scaleSet,omitempty"`
		Sizes             []string          `yaml:"sizes,omitempty"`
		Zones             []string          `yaml:"zones,omitempty"`
		Regions           []configRegion    `yaml:"regions,omitempty"`
		Subnet            string            `yaml:"subnet,omitempty"`
		Spot              bool              `yaml:"spot,omitempty"`
		Mode              string            `yaml:"mode,omitempty"`
		Image             map[string]string `yaml:"image,omitempty"`
		KubernetesVersion string            `yaml:"kubernetesVersion,omitempty"`
		MaxPods           int               `yaml:"maxPods,omitempty"`
		Labels            map[string]string `yaml:"labels,omitempty"`
		Taints            []string          `yaml:"taints,omitempty"`
		Tags              map[string]string `yaml:"tags,omitempty"`
		SSHKeys           []string          `yaml:"sshKeys,omitempty"`
		CloudInit         map[string]string `yaml:"cloudInit,omitempty"`
	}
	configRegion struct {
		Region string `yaml:"region"`
		Subnet string `yaml:"subnet"`
	}
)

// renderConfig writes the config for a resolved scenario, in block YAML.
func renderConfig(scn scenario.Scenario, cloud *arm.Cloud, endpoint, kubeconfig string) ([]byte, error) {
	file := configFile{Kubeconfig: kubeconfig}
	if slices.ContainsFunc(scn.Clusters, func(c scenario.Cluster) bool { return c.Direct }) &&
		!slices.ContainsFunc(scn.Clusters, func(c scenario.Cluster) bool { return c.Context != "" && !c.Direct }) {
		file.Kubeconfig = "" // Its context would lead to the cluster.
	}
	file.Azure.Endpoint, file.Azure.Credential, file.Azure.Subscriptions = endpoint, "none", cloud.Subscriptions()
	file.Prices.Endpoint = endpoint
	for _, c := range scn.Clusters {
		entry := configCluster{Name: c.Name, Context: c.Context}
		if c.Direct {
			entry.Context, entry.AdminCredential = "", !c.Entra
			file.Azure.DirectConnect = file.Azure.DirectConnect || c.Entra
		}
		if !c.SelfManaged {
			entry.ID = fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.ContainerService/managedClusters/%s", c.Subscription, c.ResourceGroup, c.Name)
		}
		for _, p := range c.Pools {
			if p.Kind.Declared() && !p.Undeclared {
				entry.Pools = append(entry.Pools, declare(c, cloud.Pool(c.Name+"/"+p.Name), cloud))
			}
		}
		file.Clusters = append(file.Clusters, entry)
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(file); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

func declare(c scenario.Cluster, truth arm.Pool, cloud *arm.Cloud) configPool {
	p := truth.Spec
	pool := configPool{Name: p.Name, Kind: p.Kind, Count: p.Count, Min: p.Min, Labels: p.Labels, Taints: p.Taints, Tags: p.Tags}
	if p.Kind != scenario.AKSMachines {
		pool.Image = map[string]string{imageSource(truth.ImageID): truth.ImageID}
	}
	if p.Kind == scenario.ScaleSet {
		pool.ScaleSet = truth.ScaleSetID
		return pool
	}
	pool.Sizes, pool.Zones, pool.Spot, pool.KubernetesVersion, pool.MaxPods = []string{p.Size}, p.Zones, p.Spot, truth.Version, p.MaxPods
	if p.Kind == scenario.AKSMachines {
		if !c.ManagedVNet {
			pool.Subnet = truth.SubnetID
		}
		if p.System {
			pool.Mode = "System"
		}
		return pool
	}

	pool.ResourceGroup = "/subscriptions/" + p.Subscription + "/resourceGroups/" + truth.ResourceGroup
	pool.SSHKeys, pool.CloudInit = []string{sshKey}, map[string]string{"inline": cloudInit}
	// After its own region, the pool may fall back to any other in which the cluster has a subnet.
	pool.Regions = []configRegion{{p.Location, truth.SubnetID}}
	listed := map[string]bool{p.Location: true, c.Location: true}
	for _, subnet := range c.Subnets {
		if !listed[subnet.Location] && subnet.Subscription == p.Subscription {
			listed[subnet.Location] = true
			pool.Regions = append(pool.Regions, configRegion{subnet.Location, cloud.SubnetID(c.Name, subnet.Name)})
		}
	}
	return pool
}

func imageSource(id string) string {
	switch {
	case strings.Contains(id, ":"):
		return "marketplace"
	case strings.HasPrefix(strings.ToLower(id), "/communitygalleries/"):
		return "community"
	}
	return "gallery"
}

const configHeading = "# Written by fleettui sim serve.\n"

func writeConfig(path string, scn scenario.Scenario, cloud *arm.Cloud, endpoint, kubeconfig string) (err error) {
	if kubeconfig != "" {
		if kubeconfig, err = filepath.Abs(kubeconfig); err != nil {
			return err
		}
	}
	config, err := renderConfig(scn, cloud, endpoint, kubeconfig)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", append([]byte(configHeading), config...), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
