// Package views defines the console's views, one in each file, and the pages that their rows open.
//
// To add a view, write its page.View and list it in All.
package views

import "github.com/fleettui/fleettui/ui/page"

// All is every view, in the order of the tabs.
var All = []*page.View{
	Fleet,
	Problems,
	Pools,
	Machines,
	orphans,
	images,
	capacity,
	machineMap,
	sources,
	versions,
	changes,
	pendingPods,
	budgets,
	Jobs,
}
