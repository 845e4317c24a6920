package ops

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
)

// Stage is clusters that a job changes side by side. It starts once the stage before it has succeeded.
type Stage struct {
	Clusters []string `json:"clusters"`
}

// Work sums up a job's targets in one place, such as a pool.
type Work struct {
	Stage int    `json:"stage,omitempty"` // from 1; 0 in a job with one stage
	Where string `json:"where"`
	What  string `json:"what"`
}

// Loss is something irreversible that many parts of a job may do, so that a plan can add it up.
type Loss struct {
	Count  int
	Noun   string // what is counted, such as "machine"
	Effect string // it follows the total, as in "12 machines will be deleted"
}

type statedLoss struct {
	Loss
	line string
}

// Lose adds a line to what cannot be undone. The plan's summary has one total for all the losses with the same noun and effect.
func (p *Plan) Lose(line string, loss Loss) {
	p.Irreversible, p.losses = append(p.Irreversible, line), append(p.losses, statedLoss{loss, line})
}

// sumLosses fills in IrreversibleTotals, unless it would say the same as Irreversible.
func (p *Plan) sumLosses() {
	kindOf, totals, parts := map[string]Loss{}, map[Loss]int{}, map[Loss]int{}
	for _, loss := range p.losses {
		kind := Loss{Noun: loss.Noun, Effect: loss.Effect}
		kindOf[loss.line], totals[kind], parts[kind] = kind, totals[kind]+loss.Count, parts[kind]+1
	}
	var lines []string
	for _, line := range p.Irreversible {
		if kind := kindOf[line]; parts[kind] > 1 {
			line = fmt.Sprintf("%s %s", model.Count(totals[kind], kind.Noun), kind.Effect)
		}
		lines = model.AppendNew(lines, line)
	}
	if !slices.Equal(lines, p.Irreversible) {
		p.IrreversibleTotals = lines
	}
}
