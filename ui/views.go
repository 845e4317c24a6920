package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// The views, named as their actions are.
const (
	viewOverview = "overview"
	viewProblems = "problems"
	viewPools    = "pools"
	viewMachines = "machines"
	viewOrphans  = "orphans"
	viewImages   = "images"
	viewCapacity = "capacity"
	viewMap      = "map"
	viewSources  = "sources"
	viewJobs     = "jobs"
)

// view is a kind of list.
type view struct {
	name, title  string
	build        func(query) *sheet
	hints        []string
	empty        string // what to say when there is truly nothing
	needsAzure   bool
	showsLoad    bool
	banner       func(a *app, width, room int) []draw.Line
	preview      func(*app, subject) []draw.Line
	previewRows  int
	previewTitle func(*app, subject) draw.Line
}

func viewNamed(name string) *view {
	views := []*view{
		{name: viewOverview, title: "Clusters", build: clusterRows.build, banner: problemBanner, showsLoad: true,
			hints: []string{"open", viewProblems, "upgrade", "sweep", "mark", viewJobs, "filter", "command", "describe"},
			empty: "No cluster was found. Sign in with `az login`, or name a context with --context. `fleettui doctor` says what is missing."},
		{name: viewProblems, title: "Problems", build: problemRows.build, preview: previewProblem, previewRows: 2, previewTitle: remedyHint,
			hints: []string{"fix", "open", "describe", "filter", "sweep", viewJobs, "command", "back"}, empty: "Nothing is wrong."},
		{name: viewPools, title: "Pools", build: poolRows(table.Pools).build, showsLoad: true,
			hints: []string{"open", "create", "scale", "upgrade", "mark", "repair", "filter", "describe", "sync", "sweep", viewJobs, "command"}, empty: "There is no pool here."},
		{name: viewMachines, title: "Machines", build: buildMachines, showsLoad: true,
			hints: []string{"filter", "mark", "drain", "upgrade", "create", "sweep", viewJobs, "describe", "cordon", "uncordon", "replace", "delete", "yaml", "wide", "command"},
			empty: "There is no machine here."},
		{name: viewOrphans, title: "Orphans", build: orphanRows.build, preview: previewOrphan, previewRows: 3, needsAzure: true,
			hints: []string{"sweep", "mark", "mark-all", "open", "filter", "save", "copy-id", viewCapacity, "command"}, empty: "No orphan has been found. The search repeats as the fleet changes."},
		{name: viewImages, title: "Images", build: poolRows(table.Images).build, preview: previewImage, previewRows: 2,
			hints: []string{"upgrade", "mark", "mark-all", "faults", "open", "filter", "describe", "command"}, empty: "There is no pool here."},
		{name: viewCapacity, title: "Capacity", build: roomRows.build, needsAzure: true, preview: previewRoom, previewRows: 2,
			hints: []string{"open", "sweep", viewOrphans, "filter", "refresh", "save", "command"}, empty: "Azure has reported no subnet or quota yet."},
		{name: viewMap, title: "Map", build: buildMachines, showsLoad: true, preview: previewMachine, previewRows: 1,
			hints: []string{"map-color", "map-group", "open", "filter", "mark", "upgrade", "drain", "replace", "create", "command"}, empty: "There is no machine here."},
		{name: viewSources, title: "Sources", build: sourceRows.build, preview: previewSource, previewRows: 3,
			hints: []string{"refresh", "open", "faults", "filter", "command"}, empty: "No source has reported yet."},
		{name: viewJobs, title: "Jobs", build: jobRows.build, preview: previewJob, previewRows: 2,
			hints: []string{"open", "filter", "back", "copy-id", "save", "command"}, empty: "No job yet. Each change, such as a drain or an upgrade, runs as one."},
	}
	if at := slices.IndexFunc(views, func(v *view) bool { return v.name == name }); at >= 0 {
		return views[at]
	}
	return nil
}

// whyEmpty says why a list has no rows, and what to do next.
func (p *listPage) whyEmpty(a *app) []draw.Line {
	advice := func(first draw.Line, format string, args ...any) []draw.Line {
		return []draw.Line{first, draw.Text(themes.Muted, fmt.Sprintf(format, args...))}
	}
	key := a.keymap.key
	switch {
	case p.search.problem != nil:
		return advice(lookBroken.with(p.search.problem.Error()), "%s clears the filter; %s shows its forms.", key("back"), key("help"))
	case p.search.text != "" && p.sheet.all.count() > 0:
		return advice(draw.Plain("No row matches the filter."), "%s clears it.", key("back"))
	case p.faults && p.sheet.all.count() > 0:
		return advice(draw.Text(themes.Good, "No row has a fault."), "%s shows all rows.", key("faults"))
	case p.view.needsAzure && a.fleet.NoAzure:
		return advice(draw.Plain("This view reads Azure, which is off."), "Start fleettui without --no-azure.")
	case p.view.name == viewJobs:
		return []draw.Line{draw.Plain(p.view.empty)}
	}
	if at := slices.IndexFunc(a.fleet.Sources, model.Source.Troubled); at >= 0 {
		source := a.fleet.Sources[at]
		return advice(lookBroken.with(fmt.Sprintf("%s: %s. %s", source.Name(), source.State, source.Error)),
			"Rows may be missing. %s tries again; %s lists the sources.", key("refresh"), key(viewSources))
	}
	if a.fleet.syncing {
		return advice(lookActive.with("Reading the fleet…"), "Rows show as they arrive. %s lists the sources.", key(viewSources))
	}
	if len(a.fleet.Sources) == 0 && !a.fleet.NoAzure {
		return []draw.Line{lookActive.with("Connecting…")}
	}
	return []draw.Line{draw.Plain(p.view.empty)}
}

var clusterRows = rowSource[*model.Cluster]{
	table:   table.Clusters,
	list:    func(q query) []*model.Cluster { return slices.Clone(q.fleet.Clusters) },
	subject: func(c *model.Cluster) subject { return subject{name: c.Name, id: c.ID, cluster: c.Name, value: c} },
	faulty: func(c *model.Cluster) bool {
		return slices.ContainsFunc(c.Sources, model.Source.Troubled) || slices.ContainsFunc(c.Pools, poolFaulty)
	},
}

func poolFaulty(p *model.Pool) bool { return p.Ready < p.Count || p.ImageProblem != "" || isBehind(p) }

func poolSubject(p *model.Pool) subject {
	about := subject{name: p.String(), id: p.ScaleSet, cluster: p.Cluster.Name, pool: p, value: p}
	if p.Agent != nil && p.Cluster.ID != "" {
		about.id = p.Cluster.ID + "/agentPools/" + model.ID(p.Agent.Name)
	}
	return about
}

func poolRows(t *table.Table[*model.Pool]) rowSource[*model.Pool] {
	return rowSource[*model.Pool]{table: t, list: query.pools, subject: poolSubject, faulty: poolFaulty}
}

func machineSubject(m *model.Machine) subject {
	return subject{name: m.Name, id: m.ID, cluster: m.Cluster, machine: m, value: m}
}

func buildMachines(q query) *sheet {
	t, _ := table.Machines.With(q.extra...) // they passed CheckColumns
	return rowSource[*model.Machine]{
		table: t, subject: machineSubject,
		list: func(q query) []*model.Machine {
			if q.scope == (scope{}) {
				return q.fleet.Machines()
			}
			var machines []*model.Machine
			if cluster := q.fleet.Cluster(q.scope.cluster); cluster != nil {
				machines = slices.Clone(cluster.Machines)
			}
			return slices.DeleteFunc(machines, func(m *model.Machine) bool { return !q.scope.holds(m.Cluster, m.Pool) })
		},
		faulty: func(m *model.Machine) bool { return m.Phase != model.PhaseRunning || m.Cordoned() },
		styled: map[string]func(*model.Machine, table.Cell) draw.Line{
			"phase": func(m *model.Machine, _ table.Cell) draw.Line { return phaseCell(m, q.width >= roomy) },
		},
	}.build(q)
}

// phaseCell also has the marks of two columns that a narrow screen drops.
func phaseCell(m *model.Machine, inFull bool) draw.Line {
	cell := lookOfPhase(m.Phase).with(string(m.Phase))
	switch {
	case !m.Cordoned() || m.Phase == model.PhaseDraining || m.Phase == model.PhaseDeleting:
	case !inFull && m.Phase == model.PhaseRunning:
		cell = lookHeld.with("cordoned")
	case inFull:
		cell = cell.Add(themes.Warning, " cordoned")
	}
	if len(m.Drift) > 0 {
		cell = cell.Gap(1).Join(lookOutdated.alone())
	}
	return cell
}

var orphanRows = rowSource[*model.Orphan]{
	table: table.Orphans,
	list: func(q query) []*model.Orphan {
		return slices.DeleteFunc(slices.Clone(q.fleet.Orphans), func(o *model.Orphan) bool { return !q.scope.holds(o.Cluster, q.scope.pool) })
	},
	subject: func(o *model.Orphan) subject {
		return subject{name: o.Name, id: o.ID, cluster: o.Cluster, orphan: o, value: o}
	},
	faulty: func(o *model.Orphan) bool { return o.Verdict == model.VerdictOrphan },
	styled: map[string]func(*model.Orphan, table.Cell) draw.Line{
		"verdict": func(o *model.Orphan, cell table.Cell) draw.Line { return verdictLooks[o.Verdict].with(cell.Text) },
	},
}

var roomRows = rowSource[*model.Room]{
	table: table.Capacity,
	list: func(q query) []*model.Room {
		rooms := slices.DeleteFunc(q.fleet.Rooms(), func(r *model.Room) bool {
			return q.scope.cluster != "" && r.Kind == model.RoomSubnet && !slices.Contains(r.Clusters, q.scope.cluster)
		})
		// A region has dozens of quotas, most of them unused: they go last, and the tightest of each kind first.
		kinds := []model.RoomKind{model.RoomSetAside, model.RoomSubnet, model.RoomQuota}
		slices.SortStableFunc(rooms, func(a, b *model.Room) int {
			return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(b.Used*a.Limit, a.Used*b.Limit))
		})
		return rooms
	},
	subject: func(r *model.Room) subject {
		about := subject{name: r.Name, id: r.Subnet, value: r}
		if len(r.Clusters) == 1 {
			about.cluster = r.Clusters[0]
		}
		return about
	},
	faulty: func(r *model.Room) bool { return r.Leaked > 0 || r.Free() <= r.Limit/10 },
}

var severityLooks = map[model.Severity]look{model.Critical: lookBroken, model.Warning: lookWarning, model.Notice: {"·", themes.Muted}}

var problemRows = rowSource[*model.Problem]{
	table: table.Problems,
	list: func(q query) []*model.Problem {
		return slices.DeleteFunc(slices.Clone(q.fleet.problems), func(p *model.Problem) bool { return !q.scope.holds(p.Cluster, p.Pool) })
	},
	subject: func(p *model.Problem) subject {
		about := subject{name: p.Subject, cluster: p.Cluster, problem: p, value: p}
		if len(p.Machines) == 1 {
			about.id = p.Machines[0].ID
		}
		return about
	},
	faulty: func(p *model.Problem) bool { return p.Severity != model.Notice },
	styled: map[string]func(*model.Problem, table.Cell) draw.Line{
		"name": func(p *model.Problem, cell table.Cell) draw.Line {
			return severityLooks[p.Severity].alone().Add(themes.Text, " "+cell.Text)
		},
	},
}

// problemBanner puts the worst problems above the clusters.
func problemBanner(a *app, width, room int) []draw.Line {
	problems := a.fleet.problems
	count := min(len(problems), room-2, 12)
	if count <= 0 {
		return nil
	}
	rows := make([][]draw.Line, count)
	for i, p := range problems[:count] {
		cluster := severityLooks[p.Severity].alone().Gap(1).Join(draw.Text(themes.Muted, p.Cluster).Elide(width / 6))
		rows[i] = []draw.Line{cluster, draw.Plain(p.Subject).Elide(width / 4), draw.Plain(p.What)}
	}
	all := draw.Hint(a.keymap.key(viewProblems), cmp.Or(when(len(problems) > count, fmt.Sprintf("shows all %d, with remedies", len(problems))), "shows the remedies"))
	return slices.Concat([]draw.Line{draw.Text(themes.Heading, "PROBLEMS").Gap(2).Join(all)}, draw.Columns(rows), []draw.Line{nil})
}

func previewProblem(_ *app, row subject) []draw.Line {
	p := row.problem
	return []draw.Line{draw.Text(themes.Muted, p.Subject+": ").Add(themes.Text, p.What)}
}

func remedyHint(a *app, row subject) draw.Line {
	return draw.Text(themes.Key, a.keymap.key("fix")).Add(themes.Heading, " "+row.problem.Remedy.Text)
}

func previewOrphan(_ *app, row subject) []draw.Line {
	o := row.orphan
	lines := []draw.Line{verdictLooks[o.Verdict].with(string(o.Verdict)+": ").Add(themes.Text, o.Reason)}
	if o.Barred != "" {
		lines = append(lines, lookWarning.with(o.Barred))
	}
	return append(lines, draw.Text(themes.Muted, strings.Join(o.Evidence, "; ")))
}

func previewImage(_ *app, row subject) []draw.Line {
	p := row.pool
	state := lookGood.with("up to date")
	switch {
	case p.Outdated > 0:
		state = lookOutdated.with(fmt.Sprintf("%d of %d out of date: %s", p.Outdated, p.Count, p.Drift()))
	case p.ImageProblem != "":
		state = lookWarning.with(p.ImageProblem)
	case p.Goal.Image.Before(p.Latest):
		state = lookOutdated.with("a newer image exists")
	case p.Latest == "":
		state = lookUnknown.with("its latest image is not known")
	}
	return []draw.Line{state, draw.Text(themes.Muted, string(cmp.Or(p.Latest, p.Goal.Image)))}
}

func previewRoom(a *app, row subject) []draw.Line {
	r, _ := row.value.(*model.Room)
	switch r.Kind {
	case model.RoomSetAside:
		return []draw.Line{draw.Plain(fmt.Sprintf("%s failed in %s with %s. Jobs leave it alone for another %s.", r.Name, r.Region, r.Code, model.Short(r.Until.Sub(a.now))))}
	case model.RoomQuota:
		return []draw.Line{draw.Plain(fmt.Sprintf("%d of %d vCPUs are free in %s. Quota is a limit, and promises no stock.", r.Free(), r.Limit, r.Region))}
	}
	lines := []draw.Line{draw.Plain(fmt.Sprintf("Room for %s. Used by %s.", model.Count(r.Fits(), "more node"), cmp.Or(model.List(r.Pools, 2), "no pool")))}
	if r.Leaked > 0 {
		lines = append(lines, lookWarning.with("Leaked NICs hold "+model.Count(r.Leaked, "address")+". ").Join(a.keymap.hint("sweep")))
	}
	return lines
}

func previewMachine(_ *app, row subject) []draw.Line {
	m := row.machine
	load, known := busiest(m)
	facts := listed(m.Image.Version(), when(m.Zone != "", "zone "+m.Zone), when(known, fmt.Sprintf("%s, %.0f%% requested", model.Count(m.Load.Pods, "pod"), 100*load)))
	return []draw.Line{draw.Text(themes.Heading, m.Name).Gap(2).Join(phaseCell(m, true)).Gap(2).Add(themes.Muted, facts)}
}
