package page

import (
	"slices"

	"github.com/fleettui/fleettui/ui/draw"
)

// cachedRowCount is more rows than a screen shows.
const cachedRowCount = 256

// cachedCells remembers the cells of the rows last drawn. A sheet never changes, and a cursor key leaves
// most rows in sight. Making their cells again is garbage, whose collection holds up keys in a large fleet.
type cachedCells struct {
	rows
	columns int
	cached  [cachedRowCount]cachedRow
}

type cachedRow struct {
	row   int
	cells []draw.Line
}

func (c *cachedCells) cell(row, column int) draw.Line {
	slot := &c.cached[row%cachedRowCount]
	if slot.cells == nil || slot.row != row {
		slot.row, slot.cells = row, slot.cells[:0]
		for i := range c.columns {
			slot.cells = append(slot.cells, slices.Clip(c.rows.cell(row, i))) // clipped, since callers append
		}
	}
	return slot.cells[column]
}
