package views

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// changes lists who did what. It is read only while it is open.
var changes = &page.View{
	Name: "changes", Aliases: []string{"change", "activity"}, Key: "H", Help: "Who did what, newest first",
	Title: "Changes", Build: changeRows(nil).Build, Watch: watchChanges, Preview: previewChange, PreviewRows: 2, Local: true,
	Hints: []string{"open", "describe", "filter", "faults", "save", "command"},
	Empty: "Reading the Activity Log…",
	Enter: func(row page.Subject) page.Page {
		if change, ok := row.Value.(*describe.Change); ok && change.Job != "" {
			return NewJobPage(page.Subject{Name: change.Job, Job: &present.JobRow{ID: change.Job}})
		}
		return nil
	},
}

func changeRows(rows []*describe.Change) page.RowSource[*describe.Change] {
	return page.RowSource[*describe.Change]{
		Table: describe.ChangeTable,
		List: func(q page.Query) []*describe.Change {
			return slices.DeleteFunc(slices.Clone(rows), func(c *describe.Change) bool { return !q.Scope.Holds(c.Cluster, c.Pool) })
		},
		Subject: func(c *describe.Change) page.Subject {
			return page.Subject{Name: c.Name, ID: c.ID, Cluster: c.Cluster, Value: c}
		},
		Faulty: (*describe.Change).Failed,
	}
}

func watchChanges(list *page.List) func(page.World) page.Work {
	var due time.Time
	var reading bool
	var asked int // how many clusters the last read knew of
	return func(w page.World) page.Work {
		clusters := slices.DeleteFunc(slices.Clone(w.Fleet.Clusters), func(c *model.Cluster) bool { return list.Scope.Cluster != "" && c.Name != list.Scope.Cluster })
		if reading || w.Now.Before(due) && asked == len(clusters) {
			return nil
		}
		reading, asked = true, len(clusters)
		return func(ctx context.Context) func() {
			rows, sources := w.History.Changes(ctx, clusters)
			var unread []draw.Line
			for _, source := range sources {
				if source.Troubled() {
					unread = append(unread, icon.Broken.With(source.Name()+": "+string(source.State)+". "+draw.Brief(source.Error)))
				}
			}
			return func() {
				view := *list.View
				view.Build, view.Empty = changeRows(rows).Build, "No change in the last 14 days. The Activity Log runs up to 20 minutes late."
				view.Banner = bannerOf(func(int) []draw.Line { return unread })
				if len(unread) > 0 || w.Fleet.NoAzure {
					view.Empty = "The Activity Log was not read in full, so changes may be missing."
				}
				list.View, reading, due = &view, false, time.Now().Add(describe.RereadAfter)
			}
		}
	}
}

func previewChange(_ page.Console, row page.Subject) []draw.Line {
	c, ok := row.Value.(*describe.Change)
	if !ok {
		return nil
	}
	return []draw.Line{draw.Text(themes.Muted, c.Time.Format(time.DateTime)+" UTC  ").Add(themes.Text, draw.Listed(c.Actor, c.Operation, c.Status, draw.Brief(c.Error)))}
}
