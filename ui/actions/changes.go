package actions

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/spf13/pflag"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// changeAction is the key and the prompt command that open a job's form.
func changeAction(job ops.Definition) *Action {
	usage, suggest := job.Target.Argument(), poolNames
	switch job.Target {
	case ops.OnMachines:
		suggest = machineNames
	case ops.OnPools:
		suggest = func(c Console) []string { return append(poolNames(c), clusterNames(c)...) }
	case ops.OnClusters:
		suggest = clusterNames
	}
	if job.AllFlag != "" {
		usage, suggest = usage+"|--"+job.AllFlag, also("--"+job.AllFlag, suggest)
	}
	return &Action{
		Name: string(job.Kind), Aliases: strings.Fields(job.KeyLabel), Keys: strings.Fields(job.Key), Label: job.KeyLabel, Usage: "[" + usage + "]", Help: cmp.Or(job.KeyHelp, job.Summary), Changes: true, Suggest: suggest,
		Run: func(c Console, args []string) tea.Cmd { return startChange(c, job, args) },
	}
}

// startChange reads the arguments as the job's command does, and opens its form with them filled in.
func startChange(c Console, job ops.Definition, args []string) tea.Cmd {
	draft := job.Draft(nil)
	flags := draft.Options.Flags()
	err := flags.Parse(args)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		err = fmt.Errorf("there is no flag --%s here; leave it out, and choose in the form", unknown.GetSpecifiedName())
	} else if errors.Is(err, pflag.ErrHelp) {
		err = errors.New("leave out --help; the form explains each option")
	}
	if err != nil {
		return c.Fail(err)
	}
	change, err := changeFor(c, job, draft, flags)
	if err != nil {
		return c.Refuse(err)
	}
	command := c.Ask(change)
	flags.Visit(func(typed *pflag.Flag) { change.Form.Reveal(typed.Name) })
	return command
}

// changeFor makes the form for the named targets, else on the selected ones.
func changeFor(c Console, job ops.Definition, draft ops.Draft, flags *pflag.FlagSet) (*dialog.Change, error) {
	// Sweep and delete also act on the rows of orphans, which are neither machines nor pools.
	switch request := draft.Request().(type) {
	case sweep.Request:
		return sweepSelected(c, request, flags.Args()), nil
	case upgrade.Request:
		if clusters, on := clustersMeant(c, flags.Args()); len(clusters) > 0 && !request.All {
			return upgradeClusters(c, job, request, clusters, on), nil
		}
	case deletejob.Request:
		if on := selected(c); flags.NArg()+flags.NFlag() == 0 && len(on.Rows) > 0 {
			switch row := on.Rows[0]; {
			case row.Orphan != nil:
				return sweepPicked(c, sweep.Request{}, on), nil
			case row.Machine == nil && row.Pool != nil:
				return nil, fmt.Errorf("delete takes machines. Open the pool and mark them, or scale it with %s", c.Key("scale"))
			}
		}
	}

	var err error
	var left []ops.Target
	all, _ := flags.GetBool(job.AllFlag) // false for a job that has no such flag
	names, pools, on := flags.Args(), []*model.Pool(nil), page.Selection{}
	switch {
	case all && job.Target == ops.OnPools && len(names) > 0:
		return nil, fmt.Errorf("give pools or --%s, not both", job.AllFlag)
	case all || job.Target == ops.OnClusters:
	case job.Target == ops.OnMachines:
		names, on, err = machinesMeant(c, names)
	default:
		pools, on, err = poolsMeant(c, job, names)
		if _, upgrades := draft.Request().(upgrade.Request); upgrades && on.Marked != nil {
			pools, left = upgradable(c, pools)
		}
		names = nil
		for _, pool := range pools {
			names = append(names, pool.String())
		}
	}
	if job.Target == ops.OnePool && len(pools) > 1 {
		return nil, fmt.Errorf("that takes one pool, and you chose %d. %s clears the marks", len(pools), c.Key("back"))
	}
	if err = cmp.Or(err, draft.Names.Replace(names...)); err != nil {
		return nil, err
	}
	return newChange(job, draft.Request(), pools, on).LeavingOut(left), nil
}

// newChange makes the form for a request, headed by its targets.
func newChange(job ops.Definition, request ops.Request, pools []*model.Pool, on page.Selection) *dialog.Change {
	draft := job.Draft(request, pools...)
	var subject, note string
	switch names := draft.Names.Texts(); {
	case job.Target == ops.OnClusters:
	case len(pools) == 1:
		subject, note = " "+names[0], poolNote(pools[0])
	case len(pools) > 1:
		clusters := map[string]bool{}
		for _, pool := range pools {
			clusters[pool.Cluster.Name] = true
		}
		subject, note = fmt.Sprintf(" %s in %s", model.Count(len(pools), "pool"), model.Count(len(clusters), "cluster")), model.List(names, 6)
	case job.Target == ops.OnPools:
		subject = " every pool"
	case len(names) == 1:
		subject = " " + names[0]
	case len(names) > 1:
		subject, note = " "+model.Count(len(names), "machine"), model.List(names, 4)
	}
	return dialog.NewChange(cmp.Or(draft.Title, draw.Capitalized(string(job.Kind))+subject), draft, on).Note(note).Note(draft.Note)
}

func poolNote(pool *model.Pool) string {
	has := model.Count(pool.Count, "machine")
	switch {
	case pool.CountUnknown:
		has = "not been counted"
	case !pool.ReadyUnknown:
		has += fmt.Sprintf(", %d ready", pool.Ready)
	}
	return fmt.Sprintf("%s has %s; %s, run by %s.", pool.Name, has, pool.Kind, pool.Owner)
}
