package sim

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const reachTimeout = 15 * time.Second

// openClusters connects to the control plane of each cluster with a context, and makes sure
// that it is a throwaway one. It writes nothing.
func openClusters(ctx context.Context, scn scenario.Scenario, kubeconfigPath string) ([]*cluster, error) {
	var clusters []*cluster
	for _, spec := range scn.Clusters {
		if spec.Context == "" && spec.Direct {
			return nil, badInput("cluster %s is direct; give it the context of the control plane that is to stand behind it", spec.Name)
		}
		if spec.Context == "" {
			continue
		}
		if kubeconfigPath == "" {
			return nil, badInput("cluster %s has the context %q; pass the file that defines it with --kubeconfig", spec.Name, spec.Context)
		}
		kubeconfig, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfigPath}).Load()
		if err != nil {
			return nil, badInput("cannot read the kubeconfig: %w; check --kubeconfig", err)
		}
		c := &cluster{spec: spec}
		if c.config, err = loopbackConfig(kubeconfig, spec.Context); err != nil {
			return nil, err
		}
		for _, other := range clusters {
			if other.config.Host == c.config.Host {
				return nil, badInput("clusters %s and %s share the API server %s; give each its own, or remove one's context", other.spec.Name, spec.Name, c.config.Host)
			}
		}
		if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
			return nil, badInput("context %q: %w", spec.Context, err)
		}
		if _, err := c.oldNodes(ctx); err != nil {
			return nil, err
		}
		clusters = append(clusters, c)
	}
	return clusters, nil
}

func loopbackConfig(kubeconfig *clientcmdapi.Config, contextName string) (*rest.Config, error) {
	if kubeconfig.Contexts[contextName] == nil {
		return nil, badInput("the kubeconfig has no context %q, only [%s]; change the scenario's context to one of those",
			contextName, strings.Join(slices.Sorted(maps.Keys(kubeconfig.Contexts)), ", "))
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, contextName, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, badInput("context %q: %w", contextName, err)
	}
	if !onLoopback(config.Host) || config.Proxy != nil {
		return nil, refused("the API server of context %q, %s, is not reached on loopback; the simulator plays kubelet only for a throwaway control plane on this machine",
			contextName, config.Host)
	}
	config.QPS = -1 // It stands in for every kubelet at once.
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func onLoopback(server string) bool {
	parsed, err := url.Parse(server)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(parsed.Hostname())
	return parsed.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

// oldNodes returns the Nodes that an earlier run left, and refuses a cluster that has any others.
func (c *cluster) oldNodes(ctx context.Context) ([]corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list the Nodes of context %q: %w; start its control plane, and use an administrator's credentials", c.spec.Context, err)
	}
	for _, node := range nodes.Items {
		if node.Annotations[simulatedAnnotation] == "" {
			return nil, refused("context %q has Nodes that the simulator did not make, such as %s; use a control plane with no Nodes", c.spec.Context, node.Name)
		}
	}
	return nodes.Items, nil
}

func (c *cluster) removeOldNodes(ctx context.Context) error {
	nodes, err := c.oldNodes(ctx)
	for _, node := range nodes {
		if err := c.client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("removing the Nodes of an earlier run: %w", err)
		}
	}
	return err
}
