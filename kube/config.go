package kube

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/azure" // its error names kubelogin as the replacement
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/model"
)

// Config is a kubeconfig as it stood when it was read.
type Config struct {
	raw     *clientcmdapi.Config
	rules   *clientcmd.ClientConfigLoadingRules
	plugins plugins
}

// Context is a kubeconfig context.
type Context struct {
	Name   string
	Server string
	Plugin string // the command of its login plugin, if it has one
}

// LoadConfig reads the file at path, or if path is empty those in KUBECONFIG,
// or else ~/.kube/config. Only a file named by path has to exist.
func LoadConfig(path string) (*Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	rules.MigrationRules = nil // a migration would write to the user's files
	rules.WarnIfAllMissing = false
	raw, err := rules.Load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &model.Fault{
			Class:   model.FaultNotFound,
			Message: fmt.Sprintf("the kubeconfig %s does not exist", path),
			Remedy:  "check --kubeconfig, or write one with `az aks get-credentials`",
		}
	case err != nil:
		return nil, malformedConfig(err)
	}
	return &Config{raw: raw, rules: rules}, nil
}

// ParseConfig reads a kubeconfig from memory.
func ParseConfig(data []byte) (*Config, error) {
	raw, err := clientcmd.Load(data)
	if err != nil {
		return nil, malformedConfig(err)
	}
	return &Config{raw: raw, rules: &clientcmd.ClientConfigLoadingRules{}}, nil
}

func malformedConfig(err error) error {
	// client-go describes a file that is not a mapping by printing a Go type.
	cause, _, dumped := strings.Cut(err.Error(), "couldn't get version/kind; json parse error")
	if dumped {
		cause += "it is not a YAML mapping"
	}
	return &model.Fault{
		Class:   model.FaultInvalid,
		Message: "cannot read the kubeconfig: " + cause,
		Remedy:  "mend the file, or name another with --kubeconfig",
	}
}

// Files lists the paths that were searched.
func (c *Config) Files() []string { return c.rules.GetLoadingPrecedence() }

// Current is the name of the current context, or "" if there is no such context.
func (c *Config) Current() string {
	if c.raw.Contexts[c.raw.CurrentContext] == nil {
		return ""
	}
	return c.raw.CurrentContext
}

// Contexts lists the contexts by name.
func (c *Config) Contexts() []Context {
	var contexts []Context
	for _, name := range slices.Sorted(maps.Keys(c.raw.Contexts)) {
		context, entry := Context{Name: name}, c.raw.Contexts[name]
		if cluster := c.raw.Clusters[entry.Cluster]; cluster != nil {
			context.Server = cluster.Server
		}
		if user := c.raw.AuthInfos[entry.AuthInfo]; user != nil && user.Exec != nil {
			context.Plugin = user.Exec.Command
		}
		contexts = append(contexts, context)
	}
	return contexts
}

func (c *Config) restConfig(context string) (*rest.Config, error) {
	entry := c.raw.Contexts[context]
	if entry == nil {
		return nil, &model.Fault{
			Class:   model.FaultNotFound,
			Message: fmt.Sprintf("the kubeconfig has no context %q", context),
			Remedy:  "list them with `kubectl config get-contexts`",
		}
	}
	if cluster := c.raw.Clusters[entry.Cluster]; cluster == nil || cluster.Server == "" {
		return nil, unusableContext(context, fmt.Errorf("its cluster %q has no server", entry.Cluster))
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*c.raw, context, &clientcmd.ConfigOverrides{}, c.rules).ClientConfig()
	if err == nil {
		err = rest.LoadTLSFiles(config)
	}
	if err != nil {
		return nil, unusableContext(context, err)
	}
	return config, nil
}

func unusableContext(context string, err error) error {
	return &model.Fault{
		Class:   model.FaultInvalid,
		Message: fmt.Sprintf("cannot use the kubeconfig context %q: %v", context, err),
		Remedy:  "mend it, or write it again with `az aks get-credentials`",
	}
}
