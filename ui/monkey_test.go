package ui

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var seeds = flag.Int("seeds", 4, "the number of random sessions to play")

// The monkey never presses y, so whatever else it does must start no job.
func TestRandomInputKeepsTheScreenWholeAndStartsNothing(t *testing.T) {
	words := strings.Fields(`enter enter enter esc esc esc tab space backspace up down left right ctrl+o ctrl+w ctrl+z ctrl+d ctrl+y ctrl+a ctrl+s ctrl+space
		1 2 3 4 5 6 7 8 9 J : / ? [ ] - * + = j k h l g G d c u r R U F T x f p e C a s B b X N A S O I m z i w n o 東 zone= :column :machines :sort`)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			story(t, withJobs, func(c *console) {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 600 {
					switch random.IntN(25) {
					case 0:
						c.resize(80+random.IntN(60), 24+random.IntN(20))
					case 1:
						fleet := testFleet()
						fleet.Clusters, fleet.Orphans = fleet.Clusters[:random.IntN(3)], fleet.Orphans[:random.IntN(5)]
						c.setFleet([]*model.Snapshot{fleet, testFleet(), {}}[random.IntN(3)])
					case 2:
						c.editJobs(func(l *ops.Listing) {
							l.Jobs[random.IntN(2)].State = []ops.State{ops.StateRunning, ops.StateFailed, ops.StateSucceeded}[random.IntN(3)]
						})
					case 3:
						c.send(tea.MouseClickMsg{X: random.IntN(c.app.width), Y: random.IntN(c.app.height), Button: tea.MouseLeft})
					case 4:
						c.rush(words[random.IntN(len(words))], words[random.IntN(len(words))], words[random.IntN(len(words))])
					default:
						c.press(words[random.IntN(len(words))])
					}
					c.fits()
				}
				c.started(0)
			})
		})
	}
}
