package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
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
func (a *app) propose(c *change, on selection, flags []string) tea.Cmd {
	stray, err := c.form.Fill(flags)
	if err == nil && len(stray) > 0 {
		err = fmt.Errorf("put %q before the flags", stray[0])
	}
	if err != nil {
		return a.fail(err)
	}
	c.hidden, c.marked = on.hidden, on.marked
	return a.begin(c)
}

// machinesMeant are the named machines, else the selected ones. A pool's row stands for its machines.
func (a *app) machinesMeant(names []string) (machines []*model.Machine, on selection, err error) {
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
	for _, row := range on.rows {
		if row.machine != nil {
			machines = append(machines, row.machine)
		} else if row.pool != nil {
			machines = append(machines, row.pool.Machines...)
		} else if row.problem != nil {
			machines = append(machines, row.problem.Machines...)
		}
	}
	if len(machines) == 0 {
		return nil, on, fmt.Errorf("put the cursor on a machine first; %s lists them", a.keymap.key(viewMachines))
	}
	return machines, on, nil
}

func changeMachines(ask machineForm) handler {
	return func(a *app, args []string) tea.Cmd {
		names, flags := splitArgs(args)
		machines, on, err := a.machinesMeant(names)
		if err != nil {
			return a.refuse(err)
		}
		return a.propose(ask(a.fleet.RequestNames(machines)), on, flags)
	}
}

func (a *app) uncordon(args []string) tea.Cmd {
	if rest, abandoned := takeFlag(args, "--abandoned"); abandoned {
		names, flags := splitArgs(rest)
		return a.propose(abandonedForm(names), selection{}, flags)
	}
	return changeMachines(uncordonForm)(a, args)
}

func (a *app) delete(args []string) tea.Cmd {
	if on := a.selected(); len(args) == 0 && len(on.rows) > 0 {
		switch row := on.rows[0]; {
		case row.orphan != nil:
			return a.sweepPicked(on, nil)
		case row.machine == nil && row.pool != nil:
			return a.warn(fmt.Sprintf("Delete takes machines. Open the pool and mark them, or scale it with %s.", a.keymap.key("scale")))
		}
	}
	return changeMachines(deleteForm)(a, args)
}

// poolsMeant are the named pools, else those of the selected rows, else the one that the view is narrowed to.
func (a *app) poolsMeant(names []string) (pools []*model.Pool, on selection, err error) {
	if p := a.list(); len(names) == 0 {
		on = a.selected()
		if len(on.rows) == 0 && p != nil && p.scope.pool != "" {
			names = []string{p.scope.String()}
		}
	}
	for _, name := range names {
		pool, err := a.fleet.FindPool(name)
		if err != nil {
			return nil, on, err
		}
		pools = append(pools, pool)
	}
	for _, row := range on.rows {
		pool := row.pool
		if row.machine != nil {
			pool = a.fleet.PoolOf(row.machine)
		} else if row.problem != nil && row.problem.Pool != "" {
			pool, _ = a.fleet.FindPool(cmp.Or(row.problem.Remedy.Pool, row.cluster+"/"+row.problem.Pool)) // one that has gone is left out
		}
		if pool != nil && !slices.ContainsFunc(pools, func(p *model.Pool) bool { return p.String() == pool.String() }) {
			pools = append(pools, pool)
		}
	}
	return pools, on, nil
}

func (a *app) noPool() error {
	return fmt.Errorf("put the cursor on a pool or on one of its machines first; %s lists the pools", a.keymap.key(viewPools))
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
			return a.refuse(err)
		case len(pools) == 0:
			return a.refuse(a.noPool())
		case len(pools) > 1:
			return a.warn(fmt.Sprintf("That takes one pool, and you chose %d. %s clears the marks.", len(pools), a.keymap.key("back")))
		}
		return a.propose(ask(pools[0]), on, flags)
	}
}

func (a *app) upgrade(args []string) tea.Cmd {
	if rest, all := takeFlag(args, "--all"); all {
		if names, _ := splitArgs(rest); len(names) > 0 {
			return a.warn("Give pools or --all, not both.")
		}
		return a.propose(upgradeForm(nil), selection{}, rest)
	}
	names, flags := splitArgs(args)
	pools, on, err := a.poolsMeant(names)
	if err != nil {
		return a.refuse(err)
	}
	for _, row := range on.rows {
		if cluster, ok := row.value.(*model.Cluster); ok {
			pools = append(pools, upgradable(cluster)...)
		}
	}
	if len(pools) == 0 {
		return a.refuse(fmt.Errorf("%w, and :upgrade --all takes them all", a.noPool()))
	}
	return a.propose(upgradeForm(pools), on, flags)
}

// upgradable are a cluster's pools that are behind, else all that could move to a new version.
func upgradable(cluster *model.Cluster) []*model.Pool {
	ours := slices.DeleteFunc(slices.Clone(cluster.Pools), func(p *model.Pool) bool { return !p.Allows(model.PoolUpgrade) })
	if behind := slices.DeleteFunc(slices.Clone(ours), func(p *model.Pool) bool { return !isBehind(p) }); len(behind) > 0 {
		return behind
	}
	return ours
}
