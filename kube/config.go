package kube

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	_ "k8s.io/client-go/plugin/pkg/client/auth/azure" // its error names kubelogin as the replacement
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/kube/auth"
	"github.com/fleettui/fleettui/model"
)

// Config is a kubeconfig as it stood when it was read.
type Config struct {
	raw     *clientcmdapi.Config
	rules   *clientcmd.ClientConfigLoadingRules
	plugins auth.Plugins
}

// LoadConfig reads the file at path, or if path is empty those in KUBECONFIG,
// or else ~/.kube/config. Only a file named by path has to exist. In a pod
// with none of those, the one context is that of the pod's service account.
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
	case path == "" && len(raw.Contexts) == 0:
		addInClusterContext(raw)
	}
	return &Config{raw: raw, rules: rules}, nil
}

// inClusterConfig is a variable because the paths of the service account's files are fixed, and tests must not read them.
var inClusterConfig = rest.InClusterConfig

func addInClusterContext(raw *clientcmdapi.Config) {
	const name = "in-cluster"
	config, err := inClusterConfig()
	if err != nil {
		return // not in a pod, or in one with no token
	}
	raw.Clusters[name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthority: config.CAFile}
	raw.AuthInfos[name] = &clientcmdapi.AuthInfo{TokenFile: config.BearerTokenFile} // the kubelet renews the file
	raw.Contexts[name], raw.CurrentContext = &clientcmdapi.Context{Cluster: name, AuthInfo: name}, name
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
	return &model.Fault{
		Class:   model.FaultInvalid,
		Message: "cannot read the kubeconfig: " + reword(err),
		Remedy:  "mend the file, or name another with --kubeconfig",
	}
}

// Some of client-go's errors print more than they should.
var rewordings = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// It goes on to print a Go type.
	{regexp.MustCompile(`(?s)couldn't get version/kind; json parse error.*`), "it is not a YAML mapping"},
	// It goes on to print the whole list, with every user's token and key.
	{regexp.MustCompile(`(?s)error converting \*\[\]Named.*?duplicate name (".*?") in list.*`), "the name $1 is used twice"},
	// It quotes the URL, which may hold a password.
	{regexp.MustCompile(`(?s)invalid 'proxy-url' .*? for cluster (".*?"):.*`), "the proxy-url of cluster $1 is not an http, https or socks5 URL"},
}

func reword(err error) string {
	text := err.Error()
	for _, r := range rewordings {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return text
}

// Files lists the paths that were searched.
func (c *Config) Files() []string { return c.rules.GetLoadingPrecedence() }

// Contexts lists the contexts by name.
func (c *Config) Contexts() []model.Context {
	var contexts []model.Context
	for _, name := range slices.Sorted(maps.Keys(c.raw.Contexts)) {
		context, entry := model.Context{Name: name, Current: name == c.raw.CurrentContext}, c.raw.Contexts[name]
		if cluster := c.raw.Clusters[entry.Cluster]; cluster != nil {
			context.Server, context.Route = cluster.Server, fmt.Sprintf("%q %q", entry.Cluster, entry.AuthInfo)
		}
		if user := c.raw.AuthInfos[entry.AuthInfo]; user != nil && user.Exec != nil {
			context.Plugin = user.Exec.Command
		}
		contexts = append(contexts, context)
	}
	return contexts
}

// LoginKey is a hash that changes with a context's server or credential. It is "" if there is no such context.
func (c *Config) LoginKey(context string) string {
	entry := c.raw.Contexts[context]
	if entry == nil {
		return ""
	}
	encoded, _ := json.Marshal([]any{c.raw.Clusters[entry.Cluster], entry.AuthInfo, c.raw.AuthInfos[entry.AuthInfo]}) // they were decoded from JSON
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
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
	if err != nil {
		return nil, unusableContext(context, err)
	}
	return config, nil
}

func unusableContext(context string, err error) error {
	return &model.Fault{
		Class:   model.FaultInvalid,
		Message: fmt.Sprintf("cannot use the kubeconfig context %q: %s", context, reword(err)),
		Remedy:  "mend it, or write it again with `az aks get-credentials`",
	}
}
