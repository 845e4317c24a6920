package actions

import (
	"errors"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func podsAction() *Action {
	return &Action{
		Name: "pods", Aliases: []string{"po", "pod"}, Keys: keys("n"), Usage: "[MACHINE] [/FILTER]", Help: "List the pods on the machine's node",
		Run: openPods, Suggest: machineNames,
	}
}

var errNoRow = errors.New("there is no row under the cursor")

// oneRow is the marked row, else the one under the cursor.
func oneRow(c Console) (page.Subject, error) {
	switch on := selected(c); {
	case len(on.Rows) == 0:
		return page.Subject{}, errNoRow
	case len(on.Rows) > 1:
		return page.Subject{}, fmt.Errorf("that takes one row, and %d are marked; %s clears the marks", len(on.Rows), c.Key("unmark"))
	case len(on.Hidden) > 0:
		return page.Subject{}, fmt.Errorf("the filter hides the marked row %s; %s clears the mark", on.Hidden[0], c.Key("unmark"))
	default:
		return on.Rows[0], nil
	}
}

func openPods(c Console, args []string) tea.Cmd {
	fleet := c.World().Fleet
	row, err := oneRow(c)
	if len(args) > 0 && !isFilter(args[0]) {
		m, _, unknown := fleet.FindMachine(args[0])
		if unknown != nil { // in k9s this word is a namespace
			return c.Refuse(fmt.Errorf("%w. For a namespace, type :pods /namespace=NAME on a machine, or :k9s pods NAME", unknown))
		}
		row, err, args = page.Subject{Name: m.Name, Cluster: m.Cluster, Machine: m}, nil, args[1:]
	}
	// A list of pods is about its node, whatever its rows and marks.
	if views.IsPodList(c.Page()) && row.Machine == nil {
		return filterBy(c, args)
	}
	node := row.Node(fleet)
	switch {
	case err != nil && !errors.Is(err, errNoRow):
		return c.Refuse(err)
	case node == "" && row.OneMachine(fleet) != nil:
		return c.Warn("No Node is seen for " + row.OneMachine(fleet).Name + ", so there are no pods to list.")
	case node == "":
		return c.Warn(fmt.Sprintf("Pods are listed for one machine: put the cursor on one (%s lists them), or name it. For a whole cluster, type :k9s pods.", c.Key(views.Machines.Name)))
	}
	return tea.Batch(c.Open(views.NewPodList(row.ClusterRef(fleet), node)), filterBy(c, args))
}
