package present

import (
	"fmt"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// cost is left out where nothing is billed before or after, as in a sweep of NICs.
func (l *lines) cost(cost *ops.Cost) {
	if cost == nil {
		return
	}
	before, knownBefore := cost.PerHourBefore.Get()
	after, knownAfter := cost.PerHourAfter.Get()
	text := fmt.Sprintf("%s an hour before, %s after", cost.PerHourBefore, cost.PerHourAfter)
	switch {
	case !knownBefore || !knownAfter:
		text += ": a price is not known"
	case before == 0 && after == 0:
		return
	case after > before:
		text += fmt.Sprintf(": about %.0f a month more", (after - before).Monthly())
	case after < before:
		text += fmt.Sprintf(": about %.0f a month less", (before - after).Monthly())
	}
	l.heading("Cost ("+cost.Basis+")", 1)
	l.add(table.Plain, 1, text)
}
