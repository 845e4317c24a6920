// Package config reads and checks fleettui's config file, and writes a first one.
//
// The comments on the fields are the descriptions in docs/config.schema.json and docs/config-keys.md.
package config

import (
	"path/filepath"
	"time"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/usercommand"
)

// Config is fleettui's config file. Every key is optional.
type Config struct {
	// How to reach Azure.
	Azure Azure `yaml:"azure"`
	// The kubeconfig file, relative to this one. The default is kubectl's.
	Kubeconfig string `yaml:"kubeconfig"`
	// Clusters that need settings. Other AKS clusters that the login can see are shown too.
	Clusters []Cluster `yaml:"clusters"`
	// The namespace of the Leases, goal records and journals that operators share. All must use the same one.
	Namespace string `yaml:"namespace" jsonschema:"default=kube-system"`
	// Refuse every change.
	ReadOnly bool `yaml:"readonly"`

	// A built-in theme's name, or a theme file relative to this one. The default is auto.
	Theme string `yaml:"theme"`
	// Draw with ASCII alone, whatever the locale.
	ASCII bool `yaml:"ascii"`
	// Let the mouse scroll and select.
	Mouse bool `yaml:"mouse" jsonschema:"default=true"`
	// The keys of console actions, by action name.
	Keys map[string][]string `yaml:"keys"`
	// Further columns for machines, each label:KEY or tag:NAME.
	Columns []string `yaml:"columns"`
	// Commands of your own, which the console starts on a row.
	Commands []Command `yaml:"commands"`

	// How costs are worked out.
	Prices Prices `yaml:"prices"`
	// The defaults of repair jobs.
	Repair Repair `yaml:"repair"`
	// How long finished jobs are kept.
	Jobs Jobs `yaml:"jobs"`
	// How --in-cluster runs jobs.
	Runner Runner `yaml:"runner"`

	specs    []model.ClusterSpec
	commands []usercommand.Command
}

// Azure says how to reach Azure.
type Azure struct {
	// The Azure cloud. The default is the Azure CLI's when that is the login, else public.
	Cloud string `yaml:"cloud" jsonschema:"enum=public,enum=usgovernment,enum=china"`
	// A Resource Manager URL in place of the cloud's. It must be https unless it is on loopback.
	Endpoint string `yaml:"endpoint"`
	// Where tokens come from. `default` uses the environment or workload identity when their variables are set, else the Azure CLI.
	// `none` is for loopback endpoints only.
	Credential string `yaml:"credential" jsonschema:"enum=default,enum=cli,enum=environment,enum=workload-identity,enum=managed-identity,enum=none,default=default"`
	// The tenant's ID or domain name. The default is the login's.
	Tenant string `yaml:"tenant"`
	// The client ID of a managed or workload identity.
	ClientID string `yaml:"clientId"`
	// The IDs of the subscriptions to read. The default is all that the login can see.
	Subscriptions []string `yaml:"subscriptions"`
	// The time between readings of Resource Graph. The default is 15s.
	PollInterval time.Duration `yaml:"pollInterval"`
	// Reach every AKS cluster that has Entra ID and no kubeconfig context with the Azure login. No file is written.
	DirectConnect bool `yaml:"directConnect"`
}

// Repair holds the defaults of repair jobs. Flags override them.
type Repair struct {
	// How long a machine must be unhealthy before it is replaced.
	UnhealthyFor *time.Duration `yaml:"unhealthyFor"`
	// The Node conditions that count as unhealthy when true.
	Conditions []string `yaml:"conditions"`
	// The number or percentage of unhealthy machines above which a repair is refused.
	MaxUnhealthy string `yaml:"maxUnhealthy" loose:"true"`
	// The time left to AKS's own node auto-repair.
	AKSGrace *time.Duration `yaml:"aksGrace"`
}

// Jobs says how long the journals of succeeded and cancelled jobs are kept.
type Jobs struct {
	// The age past which the journal of a succeeded or cancelled job is deleted.
	KeepFor time.Duration `yaml:"keepFor" jsonschema:"default=30d"`
	// How many of the newest journals are kept whatever their age.
	Keep int `yaml:"keep" jsonschema:"minimum=0,default=50"`
}

// Default is the config when there is no file.
func Default() *Config {
	return &Config{
		Azure:     Azure{Credential: "default"},
		Namespace: "kube-system",
		Mouse:     true,
		Prices:    Prices{Enabled: true, Currency: "USD"},
		Jobs:      Jobs{KeepFor: 30 * 24 * time.Hour, Keep: 50},
		Runner:    Runner{Namespace: "fleettui", ServiceAccount: "fleettui-runner"},
	}
}

// Load reads and checks a config file. If there is none, the error is an fs.ErrNotExist.
func Load(path string) (*Config, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse checks the content of the config file at path. Values come back in
// their clean spelling, and paths joined to the file's folder. Its error is a
// yamlfile.Mistakes.
func Parse(path string, data []byte) (*Config, error) {
	config := Default()
	file, err := yamlfile.Parse(path, data, config)
	if err != nil {
		return nil, err
	}
	c := checker{File: file, dir: filepath.Dir(path)}
	c.settings(config)
	config.specs, config.commands = c.clusters(config.Clusters), c.commands(config.Commands)
	if err := file.Err(); err != nil {
		return nil, err
	}
	return config, nil
}

// Specs are the declared clusters, as the model takes them.
func (c *Config) Specs() []model.ClusterSpec { return c.specs }
