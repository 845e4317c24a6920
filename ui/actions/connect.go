package actions

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// connectAction is no change, so read-only mode allows it.
func connectAction() *Action {
	return &Action{Name: "connect", Keys: keys("K"), Usage: "[CLUSTER]", Help: "Reach a cluster that has no context", Run: connect, Suggest: clustersWithoutContext}
}

func clustersWithoutContext(c Console) (names []string) {
	for _, cluster := range c.World().Fleet.Clusters {
		if cluster.Context == "" && cluster.AKS != nil {
			names = append(names, cluster.Name)
		}
	}
	return names
}

// clusterMeant is the named cluster, else the selected row's, else the view's.
func clusterMeant(c Console, args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	if rows := selected(c).Rows; len(rows) > 0 {
		return rows[0].Cluster
	}
	if list := page.AsList(c.Page()); list != nil {
		return list.Scope.Cluster
	}
	return ""
}

func connect(c Console, args []string) tea.Cmd {
	name := clusterMeant(c, args)
	if name == "" {
		return c.Warn("Put the cursor on a cluster first; " + c.Key(views.Fleet.Name) + " lists them.")
	}
	cluster, err := c.World().Fleet.FindCluster(name)
	switch {
	case err != nil:
		return c.Refuse(err)
	case cluster.Direct():
		return c.Tell(cluster.Name + " is already reached through AKS.")
	case cluster.Context != "":
		return c.Tell(cluster.Name + " already has the context " + cluster.Context + ".")
	case cluster.AKS == nil || cluster.AKS.API.Host == "":
		return c.Warn("AKS gives no address for " + cluster.Name + ". Add its context to the kubeconfig.")
	case cluster.AKS.API.Entra:
		return startConnecting(c, cluster, false)
	}
	return c.Ask(&dialog.Question{
		Title: "Fetch the admin key of " + cluster.Name + "?",
		Text: []draw.Line{draw.Plain("It has no Entra ID, so AKS hands out a key with full rights, which does not name you in the audit log. " +
			"The key stays in memory. A job that you start fetches it again when it resumes.")},
		Answers: []dialog.Answer{
			{Key: "y", Label: "fetch it and connect", Then: func() tea.Cmd { return startConnecting(c, cluster, true) }},
			{Key: "n", Label: "leave it"},
		},
	})
}

func startConnecting(c Console, cluster *model.Cluster, admin bool) tea.Cmd {
	connect := c.Settings().Connect
	return tea.Batch(c.Tell("Connecting to "+cluster.Name+" through AKS. No file is written."), c.Go(func(context.Context) func() {
		connect(cluster.ID, admin)
		return nil
	}))
}
