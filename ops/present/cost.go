package present

import (
	"fmt"

	"github.com/fleettui/fleettui/ops"
)

// costText is "" where nothing is billed before or after, as in a sweep of NICs.
func costText(cost *ops.Cost) string {
	if cost == nil {
		return ""
	}
	before, knownBefore := cost.PerHourBefore.Get()
	after, knownAfter := cost.PerHourAfter.Get()
	text := fmt.Sprintf("%s an hour before, %s after", cost.PerHourBefore, cost.PerHourAfter)
	switch {
	case !knownBefore || !knownAfter:
		text += ": a price is not known"
	case before == 0 && after == 0:
		return ""
	case after > before:
		text += fmt.Sprintf(": about %.0f a month more", (after - before).Monthly())
	case after < before:
		text += fmt.Sprintf(": about %.0f a month less", (before - after).Monthly())
	}
	return "Cost: " + text + " (" + cost.Basis + ")"
}
