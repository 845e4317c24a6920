package views

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// Problems lists what is wrong, with the remedies.
var Problems = &page.View{
	Name: "problems", Aliases: []string{"pr"}, Key: "2", Help: "What is wrong, worst first",
	Title: "Problems", Build: problemRows.Build, Preview: previewProblem, PreviewRows: 2, PreviewTitle: remedyHint, Enter: enterProblem,
	MainColumn: "problem", Legend: severityLegend,
	Hints: []string{"fix", "open", "describe", "filter", "sweep", "jobs", "command", "back"},
	Empty: "Nothing is wrong.",
}

var problemRows = page.RowSource[*diagnose.Problem]{
	Table: table.Problems,
	List: func(q page.Query) []*diagnose.Problem {
		return slices.DeleteFunc(slices.Clone(q.Fleet.Problems), func(p *diagnose.Problem) bool {
			return !q.Scope.Holds(p.Cluster, p.Pool) && !slices.ContainsFunc(p.Pools, func(pool model.PoolRef) bool { return q.Scope.Holds(pool.Cluster.Name, pool.Name) })
		})
	},
	Subject: problemSubject,
	Faulty:  func(p *diagnose.Problem) bool { return p.Severity != diagnose.Notice },
	Styled: map[string]func(*diagnose.Problem, table.Cell) draw.Line{
		"name": func(p *diagnose.Problem, cell table.Cell) draw.Line {
			return icon.Severities[p.Severity].Alone().Add(themes.Text, " "+cell.Text)
		},
	},
}

func problemSubject(p *diagnose.Problem) page.Subject {
	about := page.Subject{Name: p.Subject, ID: p.Subnet, Cluster: p.Cluster, Problem: p, Value: p}
	if len(p.Machines) == 1 && p.Subnet == "" {
		about.ID = p.Machines[0].ID
	}
	return about
}

// ProblemPage is the page that says most about a problem.
func ProblemPage(p *diagnose.Problem) page.Page {
	if about := enterProblem(problemSubject(p)); about != nil {
		return about
	}
	return Problems.Open(page.Scope{Cluster: p.Cluster})
}

// countdown goes before the words of harm that is coming.
func countdown(due, now time.Time) draw.Line {
	switch {
	case due.IsZero():
		return nil
	case due.After(now):
		return draw.Text(themes.Warning, "in "+model.Short(due.Sub(now))+": ")
	}
	return draw.Text(themes.Danger, "now: ")
}

// ProblemLines gives each problem a line, with its severity, cluster and subject in columns that suit the width.
func ProblemLines(problems []*diagnose.Problem, width int, now time.Time) []draw.Line {
	return draw.Columns(model.Map(problems, func(p *diagnose.Problem) []draw.Line {
		cluster := icon.Severities[p.Severity].Alone().Gap(1).Join(draw.Text(themes.Muted, p.Cluster).Elide(width / 6))
		return []draw.Line{cluster, draw.Plain(p.Subject).Elide(width / 4), countdown(p.Due, now).Add(themes.Text, draw.Brief(p.What))}
	}))
}

func previewProblem(c page.Console, row page.Subject) []draw.Line {
	p := row.Problem
	if p == nil {
		return nil
	}
	cluster := draw.When(len(c.World().Fleet.Clusters) > 1 && p.Cluster != "" && p.Cluster != p.Subject, p.Cluster+": ")
	return []draw.Line{draw.Text(themes.Muted, cluster+p.Subject+": ").Join(countdown(p.Due, c.World().Now)).Add(themes.Text, draw.Brief(p.What))}
}

func remedyHint(c page.Console, row page.Subject) draw.Line {
	if row.Problem == nil {
		return nil
	}
	return draw.Text(themes.Key, c.Key("fix")).Add(themes.Heading, " "+row.Problem.Remedy.Text)
}

// enterProblem is the page of what a problem is about, if there is one.
func enterProblem(row page.Subject) page.Page {
	switch p := row.Problem; {
	case p.Kind == diagnose.ProblemSource:
		return sources.Open(page.Scope{Cluster: p.Cluster})
	case p.Kind == diagnose.ProblemVersion:
		return versions.Open(page.Scope{Cluster: p.Cluster})
	case p.Kind == diagnose.ProblemOrphans:
		return orphans.Open(page.Scope{Cluster: p.Cluster})
	case p.Kind == diagnose.ProblemSubnet:
		return newSubnetPage(page.Subject{Name: p.Subject, ID: p.Subnet, Cluster: p.Cluster, Value: p})
	case p.Kind == diagnose.ProblemQuota && len(p.Pools) == 0:
		return capacity.Open(page.Scope{})
	case p.Kind == diagnose.ProblemBudget:
		return newBudgetPage(p.Cluster, p.Subject)
	case p.Kind == diagnose.ProblemJob:
		return NewJobPage(page.Subject{Name: p.Job, Job: &present.JobRow{ID: p.Job}})
	case p.Kind != diagnose.ProblemMachine && len(p.Pools) > 0:
		return newPoolPage(page.Subject{Name: p.Pools[0].String(), Cluster: p.Pools[0].Cluster.Name, Value: p})
	case len(p.Machines) == 1:
		return machineDetails(machineSubject(p.Machines[0]))
	case p.Cause != "":
		return newMachinePage(machineSubject(p.Machines[0])).alsoOf(p)
	case p.Pool != "" || len(p.Machines) > 0:
		machines := Machines.Open(page.Scope{Cluster: p.Cluster, Pool: p.Pool})
		machines.Faults = p.Kind == diagnose.ProblemMachine
		return machines
	}
	return nil
}

var severityLegend = icon.SeverityLegend()
