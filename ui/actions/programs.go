package actions

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// Program is another program to run in the console's terminal.
type Program struct {
	Args []string // the program first
	// Clusters and Resource are what it is about. Unless it is Harmless, none of them may be read-only.
	Clusters []model.ClusterRef
	Resource model.ID
	Harmless bool
	// UsesContext says that its arguments name the context of its one cluster.
	UsesContext bool
	// Install says how to get it, if it is missing.
	Install string

	// FullScreen says that it leaves nothing to read, so the console returns at once unless it fails.
	FullScreen bool
	// Line, if set, makes it a stream that any key ends. It gets no input, and each line of its output goes through Line.
	Line func(string) string
}

// logTail is how many old lines of each container come before the new ones.
const logTail = 200

func k9sAction() *Action {
	return &Action{Name: "k9s", Keys: keys("o"), Usage: "[RESOURCE]", Help: "Open k9s, read-only, on the row's context and node", Run: openK9s}
}

func logsAction() *Action {
	return &Action{Name: "logs", Keys: keys("l"), Help: "On a pod: follow its logs, with kubectl", Run: followLogs, KeyOn: func(row page.Subject) bool {
		pod, _ := row.Pod()
		return pod.Node != ""
	}}
}

// needContext refuses a cluster that no other program can reach.
func needContext(cluster model.ClusterRef, program string) error {
	if cluster.Context != "" && !cluster.Direct() {
		return nil
	}
	remedy := "add one to the kubeconfig"
	if id := cluster.ID; id != "" {
		remedy = fmt.Sprintf("run: az aks get-credentials --subscription %s -g %s -n %s", id.Subscription(), id.Group(), id.Name())
	}
	return fmt.Errorf("%s needs a kubeconfig context, and %s has none; %s", program, cluster.Name, remedy)
}

// readerOf starts the command line of k9s or kubectl. Each value is joined to its flag, so that none can be taken for another.
func readerOf(c Console, cluster model.ClusterRef, args ...string) Program {
	if file := c.Settings().Kubeconfig; file != "" {
		args = append(args, "--kubeconfig="+file)
	}
	return Program{Args: append(args, "--context="+cluster.Context), Clusters: []model.ClusterRef{cluster}, Harmless: true, UsesContext: true}
}

func openK9s(c Console, args []string) tea.Cmd {
	fleet := c.World().Fleet
	row, err := oneRow(c)
	if err != nil && !errors.Is(err, errNoRow) {
		return c.Refuse(err)
	}
	if row.Cluster == "" {
		row.Cluster = clusterMeant(c, nil)
	}
	if row.Cluster == "" && len(fleet.Clusters) == 1 {
		row.Cluster = fleet.Clusters[0].Name
	}
	if row.Cluster == "" {
		return c.Warn("Put the cursor on a cluster, or on something in one; " + c.Key(views.Fleet.Name) + " lists them.")
	}
	cluster := row.ClusterRef(fleet)
	if err := needContext(cluster, "k9s"); err != nil {
		return c.Fail(err)
	}
	view := strings.Join(args, " ")
	if m := row.OneMachine(fleet); view == "" && m != nil && m.Node == nil {
		return c.Warn("No Node is seen for " + m.Name + ". Type :k9s nodes for those of its cluster.")
	} else if view == "" {
		view = k9sView(row, fleet)
	}
	k9s := readerOf(c, cluster, "k9s", "--readonly", "--splashless")
	k9s.Args, k9s.FullScreen, k9s.Install = append(k9s.Args, "--command="+view), true, "install it from k9scli.io"
	return c.Launch(k9s)
}

// kubernetesName leaves out all that k9s's prompt would read as a context, a selector or a second word.
var kubernetesName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

// k9sView is what to type at k9s's prompt to see a row. Its filter is a regular expression over the columns, joined by spaces.
func k9sView(row page.Subject, fleet *page.Fleet) string {
	only := func(resource, namespace, name string) string {
		if !kubernetesName.MatchString(name) || namespace != "" && !kubernetesName.MatchString(namespace) {
			return resource
		}
		return strings.TrimSpace(resource+" "+namespace) + " /^" + regexp.QuoteMeta(name) + `\s`
	}
	if pod, ok := row.Pod(); ok {
		return only("pods", pod.Namespace, pod.Name)
	}
	if budget, ok := row.Value.(*workload.Budget); ok {
		return only("pdb", budget.Namespace, budget.Name)
	}
	if pool := row.Pool; pool != nil && kubernetesName.MatchString(pool.Name) {
		for _, label := range []string{model.LabelNodePool, model.LabelAgentPool, model.LabelPool} {
			if slices.ContainsFunc(pool.Machines, func(m *model.Machine) bool { return m.Labels()[label] == pool.Name }) {
				return "nodes " + label + "=" + pool.Name
			}
		}
	}
	return only("nodes", "", row.Node(fleet))
}

func followLogs(c Console, _ []string) tea.Cmd {
	row, err := oneRow(c)
	pod, isPod := row.Pod()
	switch {
	case err != nil && !errors.Is(err, errNoRow):
		return c.Refuse(err)
	case !isPod:
		return c.Warn("Put the cursor on a pod first; " + c.Key("pods") + " lists those of a machine.")
	case pod.Node == "":
		return c.Warn(pod.Name + " has no node yet, so it has no logs.")
	}
	cluster := row.ClusterRef(c.World().Fleet)
	if err := needContext(cluster, "kubectl"); err != nil {
		return c.Fail(err)
	}
	logs := readerOf(c, cluster, "kubectl", "logs")
	// With --ignore-errors, a container that has yet to start does not hide the logs of the others.
	logs.Args = append(logs.Args, "--namespace="+pod.Namespace, "pod/"+pod.Name,
		"--follow", fmt.Sprint("--tail=", logTail), "--all-containers", "--prefix", "--ignore-errors", "--max-log-requests=50")
	logs.Install = "install it with `az aks install-cli`"
	logs.Line = func(line string) string {
		if rest, found := strings.CutPrefix(line, "[pod/"+pod.Name+"/"); found {
			return "[" + rest
		}
		return line
	}
	return c.Launch(logs)
}
