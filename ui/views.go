package ui

import (
	"fmt"
	"slices"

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
