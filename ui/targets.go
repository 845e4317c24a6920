package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// splitArgs parts a command's names from its flags, which start at the first word with a dash.
func splitArgs(args []string) (names, flags []string) {
	at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--") })
	if at < 0 {
		return args, nil
	}
	return args[:at], args[at:]
}

// takeFlag reports whether the flag is among the arguments, and returns the others.
func takeFlag(args []string, flag string) ([]string, bool) {
	rest := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == flag })
	return rest, len(rest) < len(args)
}

// propose opens a change on a selection, with a command's flags as its answers.
func (a *app) propose(c *dialog.Change, on page.Selection, flags []string) tea.Cmd {
	stray, err := c.Form.Fill(flags)
	if err == nil && len(stray) > 0 {
		err = fmt.Errorf("put %q before the flags", stray[0])
	}
	if err != nil {
		return a.Fail(err)
	}
	c.Hidden, c.Marked = on.Hidden, on.Marked
	a.dialog, a.notice = c, notice{}
	return c.Begin(a)
}

// machinesMeant are the named machines, else the selected ones. A pool's row stands for its machines.
func (a *app) machinesMeant(names []string) (machines []*model.Machine, on page.Selection, err error) {
	for _, name := range names {
		m, _, err := a.fleet.FindMachine(name)
		if err != nil {
			return nil, on, err
		}
		machines = append(machines, m)
	}
	if len(names) == 0 {
		on = a.selected()
	}
	for _, row := range on.Rows {
		if row.Machine != nil {
			machines = append(machines, row.Machine)
		} else if row.Pool != nil {
			machines = append(machines, row.Pool.Machines...)
		} else if row.Problem != nil {
			machines = append(machines, row.Problem.Machines...)
		}
	}
	if len(machines) == 0 {
		return nil, on, fmt.Errorf("put the cursor on a machine first; %s lists them", a.Key(views.Machines.Name))
	}
	return machines, on, nil
}

func changeMachines(ask machineForm) handler {
	return func(a *app, args []string) tea.Cmd {
		names, flags := splitArgs(args)
		machines, on, err := a.machinesMeant(names)
		if err != nil {
			return a.Refuse(err)
		}
		return a.propose(ask(a.fleet.RequestNames(machines)), on, flags)
	}
}

func (a *app) uncordon(args []string) tea.Cmd {
	if rest, abandoned := takeFlag(args, "--abandoned"); abandoned {
		names, flags := splitArgs(rest)
		return a.propose(abandonedForm(names), page.Selection{}, flags)
	}
	return changeMachines(uncordonForm)(a, args)
}

func (a *app) delete(args []string) tea.Cmd {
	if on := a.selected(); len(args) == 0 && len(on.Rows) > 0 {
		switch row := on.Rows[0]; {
		case row.Orphan != nil:
			return a.sweepPicked(on, nil)
		case row.Machine == nil && row.Pool != nil:
			return a.Warn(fmt.Sprintf("Delete takes machines. Open the pool and mark them, or scale it with %s.", a.Key("scale")))
		}
	}
	return changeMachines(deleteForm)(a, args)
}

// poolsMeant are the named pools, else those of the selected rows, else the one that the view is narrowed to.
func (a *app) poolsMeant(names []string) (pools []*model.Pool, on page.Selection, err error) {
	if p := a.list(); len(names) == 0 {
		on = a.selected()
		if len(on.Rows) == 0 && p != nil && p.Scope.Pool != "" {
			names = []string{p.Scope.String()}
		}
	}
	for _, name := range names {
		pool, err := a.fleet.FindPool(name)
		if err != nil {
			return nil, on, err
		}
		pools = append(pools, pool)
	}
	for _, row := range on.Rows {
		pool := row.Pool
		if row.Machine != nil {
			pool = a.fleet.PoolOf(row.Machine)
		} else if row.Problem != nil && row.Problem.Pool != "" {
			pool, _ = a.fleet.FindPool(cmp.Or(row.Problem.Remedy.Pool, row.Cluster+"/"+row.Problem.Pool)) // one that has gone is left out
		}
		if pool != nil && !slices.ContainsFunc(pools, func(p *model.Pool) bool { return p.String() == pool.String() }) {
			pools = append(pools, pool)
		}
	}
	return pools, on, nil
}

func (a *app) noPool() error {
	return fmt.Errorf("put the cursor on a pool or on one of its machines first; %s lists the pools", a.Key(views.Pools.Name))
}

func changePool(ask poolForm) handler {
	return func(a *app, args []string) tea.Cmd {
		names, flags := splitArgs(args)
		pools, on, err := a.poolsMeant(names)
		if all := a.fleet.Pools(); err == nil && len(pools) == 0 && len(all) == 1 {
			pools = all
		}
		switch {
		case err != nil:
			return a.Refuse(err)
		case len(pools) == 0:
			return a.Refuse(a.noPool())
		case len(pools) > 1:
			return a.Warn(fmt.Sprintf("That takes one pool, and you chose %d. %s clears the marks.", len(pools), a.Key("back")))
		}
		return a.propose(ask(pools[0]), on, flags)
	}
}

func (a *app) upgrade(args []string) tea.Cmd {
	if rest, all := takeFlag(args, "--all"); all {
		if names, _ := splitArgs(rest); len(names) > 0 {
			return a.Warn("Give pools or --all, not both.")
		}
		return a.propose(upgradeForm(nil), page.Selection{}, rest)
	}
	names, flags := splitArgs(args)
	pools, on, err := a.poolsMeant(names)
	if err != nil {
		return a.Refuse(err)
	}
	for _, row := range on.Rows {
		if cluster, ok := row.Value.(*model.Cluster); ok {
			pools = append(pools, upgradable(cluster)...)
		}
	}
	if len(pools) == 0 {
		return a.Refuse(fmt.Errorf("%w, and :upgrade --all takes them all", a.noPool()))
	}
	return a.propose(upgradeForm(pools), on, flags)
}

// upgradable are a cluster's pools that are behind, else all that could move to a new version.
func upgradable(cluster *model.Cluster) []*model.Pool {
	ours := slices.DeleteFunc(slices.Clone(cluster.Pools), func(p *model.Pool) bool { return !p.Allows(model.PoolUpgrade) })
	if behind := slices.DeleteFunc(slices.Clone(ours), func(p *model.Pool) bool { return !views.IsBehind(p) }); len(behind) > 0 {
		return behind
	}
	return ours
}
