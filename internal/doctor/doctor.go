// Package doctor checks that fleettui can see and change a fleet, and says how to mend what it cannot. It stores nothing: its writes are server-side dry runs.
package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// stageLimit bounds the checks of Azure, and those of each cluster. It allows for a server that queues each request.
const stageLimit = 5 * time.Minute

// Result is how a check came out.
type Result string

// The results. A warning limits what fleettui can do; a failure limits what it can see.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failure Result = "failure"
)

// Check is one finding. Its text is safe for a terminal.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Subject is what is examined.
type Subject struct {
	App           *app.App
	Kubeconfig    *kube.Config
	Subscriptions []string // those that the user has named
	Terminal      Terminal
}

type checks []Check

func (c *checks) add(result Result, name, detail, remedy string) {
	*c = append(*c, Check{model.Clean(name), result, model.Clean(detail), model.Clean(remedy)})
}

func (c *checks) fault(result Result, name string, err error) {
	detail, remedy := err.Error(), ""
	if fault := model.FaultOf(err); fault != nil {
		detail, remedy = strings.TrimSuffix(detail, "; "+fault.Remedy), fault.Remedy
	}
	c.add(result, name, detail, remedy)
}

// Run makes every check. Its error is ctx's, or a cluster among the options that does not exist.
func Run(ctx context.Context, subject Subject) ([]Check, error) {
	ctx = kube.DryRun(ctx)
	var found checks
	signedIn := found.azure(ctx, subject)
	sources, err := subject.App.Load(ctx, model.MachineFeeds...)
	if err != nil {
		return nil, err
	}
	snapshot := subject.App.Store.Snapshot()
	if signedIn {
		found.graph(sources, snapshot)
		found.prices(ctx, subject.App.Prices, snapshot)
	}
	found.kubeconfig(subject.Kubeconfig, snapshot)

	byCluster := make([]checks, len(snapshot.Clusters))
	var running sync.WaitGroup
	for i, cluster := range snapshot.Clusters {
		running.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, stageLimit)
			defer cancel()
			byCluster[i].cluster(ctx, subject.App, cluster, signedIn)
		})
	}
	running.Wait()
	found = append(found, slices.Concat(byCluster...)...)

	for _, err := range subject.App.Engine.Jobs().Unreadable {
		found.fault(Warning, "jobs", err)
	}
	found.terminal(subject.Terminal)
	return found, context.Cause(ctx)
}

func (c *checks) azure(ctx context.Context, subject Subject) (signedIn bool) {
	client := subject.App.Azure
	if client == nil {
		c.add(OK, "Azure", "switched off by --no-azure", "")
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	identity, err := client.Identity(ctx)
	if err != nil {
		c.fault(Failure, "Azure login", err)
		return false
	}
	c.add(OK, "Azure login", identity, "")

	subscriptions, err := client.Subscriptions(ctx)
	if err != nil {
		c.fault(Failure, "subscriptions", err)
		return true
	}
	var names, ids []string
	for _, subscription := range subscriptions {
		if subscription.State != "Disabled" && subscription.State != "Deleted" {
			names, ids = append(names, subscription.Name), append(ids, strings.ToLower(subscription.ID))
		}
	}
	const remedy = "run `az account list` to see what the login has, and `az login --tenant TENANT` to change tenant"
	unseen := slices.DeleteFunc(slices.Clone(subject.Subscriptions), func(id string) bool { return slices.Contains(ids, strings.ToLower(id)) })
	switch {
	case len(unseen) > 0:
		c.add(Failure, "subscriptions", "the login cannot use "+model.List(unseen, 5), remedy)
	case len(names) == 0:
		c.add(Failure, "subscriptions", "the login can use none", remedy)
	default:
		c.add(OK, "subscriptions", model.List(names, 5), "")
	}
	return true
}

func (c *checks) graph(sources []model.Source, snapshot *model.Snapshot) {
	var failures []string
	for _, source := range sources {
		if source.Context == "" && source.State != model.SourceLive && !slices.Contains(failures, source.Error) {
			failures = append(failures, source.Error)
			c.add(Failure, source.Name(), fmt.Sprintf("%s: %s", source.State, source.Error), "")
		}
	}
	if len(failures) > 0 {
		return
	}
	clusters, machines := 0, 0
	for _, cluster := range snapshot.Clusters {
		if cluster.AKS != nil {
			clusters++
		}
		for _, machine := range cluster.Machines {
			if machine.InAzure() {
				machines++
			}
		}
	}
	c.add(OK, "Resource Graph", model.Count(clusters, "AKS cluster")+", "+model.Count(machines, "machine"), "")
}

func (c *checks) kubeconfig(kubeconfig *kube.Config, snapshot *model.Snapshot) {
	contexts := kubeconfig.Contexts()
	if len(contexts) == 0 && slices.ContainsFunc(snapshot.Clusters, (*model.Cluster).Direct) {
		c.add(OK, "kubeconfig", "no context; clusters are reached through AKS", "")
		return
	}
	if len(contexts) == 0 {
		c.add(Failure, "kubeconfig", "no context in "+strings.Join(kubeconfig.Files(), ", "), "az aks get-credentials --resource-group GROUP --name CLUSTER")
		return
	}
	c.add(OK, "kubeconfig", model.Count(len(contexts), "context"), "")
	var plugins []string
	for _, context := range contexts {
		if !slices.ContainsFunc(snapshot.Clusters, func(cluster *model.Cluster) bool { return cluster.Context == context.Name }) {
			c.add(OK, "context "+context.Name, "leads to no cluster in view, and was not contacted; to see it: "+ops.CommandLine([]string{"--context", context.Name}), "")
		} else if context.Plugin != "" && !slices.Contains(plugins, context.Plugin) {
			plugins = append(plugins, context.Plugin)
		}
	}
	for _, plugin := range plugins {
		switch path, err := exec.LookPath(plugin); {
		case err == nil:
			c.add(OK, "login plugin", path, "")
		case strings.Contains(plugin, "kubelogin"):
			c.add(Failure, "login plugin", plugin+" is not installed", "az aks install-cli && kubelogin convert-kubeconfig --login azurecli")
		default:
			c.add(Failure, "login plugin", plugin+" is not installed", "install it, and put it on PATH")
		}
	}
}

// Terminal is what is known of standard output.
type Terminal struct {
	Present       bool
	Type          string // TERM
	Columns, Rows int
}

func (c *checks) terminal(t Terminal) {
	const minColumns, minRows = 80, 24
	size := fmt.Sprintf("%dx%d", t.Columns, t.Rows)
	switch {
	case !t.Present:
		c.add(Warning, "terminal", "none, so commands work and the console does not", "run it in a terminal; over SSH, use ssh -t")
	case t.Type == "dumb":
		c.add(Warning, "terminal", "TERM is dumb, which cannot draw the console", "export TERM=xterm-256color")
	case t.Columns < minColumns || t.Rows < minRows:
		c.add(Warning, "terminal", size+" is too small for the console", fmt.Sprintf("make the window at least %dx%d", minColumns, minRows))
	default:
		c.add(OK, "terminal", strings.TrimSpace(size+" "+t.Type), "")
	}
}
