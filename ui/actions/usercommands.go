package actions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/usercommand"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// UserGroups is the group of the config's commands, if it has any.
func UserGroups(commands []usercommand.Command) []Group {
	if len(commands) == 0 {
		return nil
	}
	return []Group{{"Your commands", model.Map(commands, func(command usercommand.Command) *Action {
		action := &Action{
			Name: command.Name, Help: "On " + rowsInWords(command) + ": " + cmp.Or(command.Description, strings.Join(command.Args, " ")),
			Changes: !command.Harmless, user: &command,
			Run: func(c Console, args []string) tea.Cmd { return runUserCommand(c, command, args) },
		}
		action.Keys = model.AppendNew(nil, command.Key)
		return action
	})}}
}

func rowsInWords(command usercommand.Command) string {
	return strings.Join(model.Map(command.Rows, func(row usercommand.Row) string { return string(row) + "s" }), ", ")
}

// readOnlyHere reports whether read-only mode holds, or the cursor is on something in a read-only cluster.
func readOnlyHere(c Console) bool {
	row, _ := c.Page().Current()
	return c.Settings().ReadOnly || slices.ContainsFunc(clustersOf(row), func(name string) bool {
		cluster := c.World().Fleet.Cluster(name)
		return cluster != nil && cluster.Spec != nil && cluster.Spec.ReadOnly
	})
}

// Offered is the keymap for the help and the prompt. It lacks the user's commands that would be refused as read-only.
func Offered(c Console) *Keymap {
	offered := *c.Settings().Keymap
	if !readOnlyHere(c) {
		return &offered
	}
	offered.Groups, offered.All = nil, nil
	for _, group := range c.Settings().Keymap.Groups {
		group.Actions = slices.DeleteFunc(slices.Clone(group.Actions), func(a *Action) bool { return a.user != nil && a.Changes })
		if len(group.Actions) > 0 {
			offered.Groups, offered.All = append(offered.Groups, group), append(offered.All, group.Actions...)
		}
	}
	return &offered
}

// userHints names the user's commands that suit the row under the cursor.
func userHints(c Console) (names []string) {
	row, _ := c.Page().Current()
	for _, action := range c.Settings().Keymap.All {
		if command := action.user; command != nil && slices.Contains(command.Rows, kindOf(row)) && (command.Harmless || !readOnlyHere(c)) {
			names = append(names, action.Name)
		}
	}
	return names
}

// clustersOf names the row's cluster, or all those that share its subnet.
func clustersOf(row page.Subject) []string {
	if room, ok := row.Value.(*diagnose.Room); ok {
		return room.Clusters
	}
	return model.AppendNew(nil, row.Cluster)
}

func kindOf(row page.Subject) usercommand.Row {
	_, isPod := row.Pod()
	switch {
	case isPod:
		return usercommand.Pod
	case row.Machine != nil:
		return usercommand.Machine
	case row.Pool != nil:
		return usercommand.Pool
	case row.Orphan != nil:
		return usercommand.Orphan
	}
	switch row.Value.(type) {
	case *model.Cluster, *diagnose.Versions:
		return usercommand.Cluster
	case *diagnose.Room:
		if row.ID != "" {
			return usercommand.Subnet
		}
	}
	return ""
}

func placeholderValues(row page.Subject, fleet *page.Fleet) map[usercommand.Placeholder]string {
	values := map[usercommand.Placeholder]string{
		usercommand.Name: row.Name, usercommand.ClusterName: row.Cluster, usercommand.Context: row.ClusterRef(fleet).Context, usercommand.Node: row.Node(fleet),
	}
	id := row.ID
	if pod, ok := row.Pod(); ok {
		values[usercommand.Name], values[usercommand.Namespace] = pod.Name, pod.Namespace
	} else if m := row.OneMachine(fleet); m != nil {
		id, values[usercommand.PoolName] = m.ID, m.Pool
		if m.Node != nil {
			values[usercommand.Address] = m.Node.Address
		}
		if m.NIC != nil && len(m.NIC.Addresses) > 0 {
			values[usercommand.Address] = cmp.Or(values[usercommand.Address], m.NIC.Addresses[0])
		}
	} else if row.Pool != nil {
		values[usercommand.Name], values[usercommand.PoolName] = row.Pool.Name, row.Pool.Name
	}
	if id.Type() == model.TypeSubnet {
		values[usercommand.Name] = id.Name()
	}
	if id.Type() != "" {
		values[usercommand.ID], values[usercommand.Subscription], values[usercommand.ResourceGroup] = string(id), id.Subscription(), id.Group()
	}
	return values
}

// userProgram fills a command in for a row.
func userProgram(command usercommand.Command, row page.Subject, fleet *page.Fleet) (program Program, err error) {
	program = Program{
		Resource: row.ID, Harmless: command.Harmless, UsesContext: slices.Contains(usercommand.In(command.Args...), usercommand.Context),
		Clusters: model.Map(clustersOf(row), func(name string) model.ClusterRef { return page.Subject{Cluster: name}.ClusterRef(fleet) }),
		Install:  "install it, or mend the command " + command.Name + " in the config",
	}
	if m := row.Machine; m != nil && !command.Harmless && fleet.Uncached().Machine(m.Cluster, m.Key) == nil {
		return program, fmt.Errorf("%s has gone, or has not been read yet", m.Name)
	}
	if program.UsesContext && row.Cluster != "" {
		if err := needContext(row.ClusterRef(fleet), "it"); err != nil {
			return program, err
		}
	}
	program.Args, err = command.Fill(placeholderValues(row, fleet))
	return program, err
}

func runUserCommand(c Console, command usercommand.Command, args []string) tea.Cmd {
	row, err := oneRow(c)
	switch {
	case len(args) > 0:
		return c.Warn(":" + command.Name + " takes no arguments. It runs on the row under the cursor.")
	case !command.Harmless && readOnlyHere(c):
		return c.Warn("The config makes this cluster read-only, and does not declare " + command.Name + " harmless.")
	case err != nil:
		return c.Refuse(err)
	case !slices.Contains(command.Rows, kindOf(row)):
		return c.Warn(":" + command.Name + " runs on " + rowsInWords(command) + ". Put the cursor on one.")
	}
	program, err := userProgram(command, row, c.World().Fleet)
	if err != nil {
		return c.Fail(fmt.Errorf("%s was not started: %w", command.Name, err))
	}
	if command.Harmless {
		return c.Launch(program)
	}
	return c.Ask(&dialog.Question{
		Title:   "Run " + command.Name + " on " + row.Name + "?",
		Text:    []draw.Line{draw.Plain(ops.ShellLine(program.Args))},
		Answers: []dialog.Answer{{Key: "y", Label: "run it", Then: func() tea.Cmd { return c.Launch(program) }}, {Key: "n", Label: "leave it"}},
	})
}
