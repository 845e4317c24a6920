//go:build unix

package cli

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

// types sends text and then enter.
func (s screen) types(text string) {
	s.t.Helper()
	s.check(s.Send(text + "\r"))
}

// accepts takes a form as it stands, with enters to spare, and waits for the plan's question.
func (s screen) accepts(question string) string {
	s.t.Helper()
	s.check(s.Send("\r\r\r\r\r\r"))
	return s.shows(question)
}

func TestTheDemoRunsAllFourJobsByKeys(t *testing.T) {
	t.Parallel()
	s := inTerminal(t, rig.Command(t, "--demo"))
	s.shows(`44 orphans`)
	s.shows(`(?s)azure live.*prod-eus2 live.*prod-weu live.*staging live`)

	s.check(s.Press("x"))
	if count := s.accepts(`Type (\d+), then enter`); count != "40" {
		t.Fatalf("the sweep would delete %s resources, want the 40 leaked NICs:\n%s", count, s.Screen())
	}
	s.types("40")
	s.shows(`sweep prod-eus2 ✓ succeeded`)
	s.types(":orphans prod-eus2")
	s.shows(`(?s)Orphans prod-eus2 \[5\].*unknown.*protected`)

	// These two run side by side, while the drain is planned and run.
	s.types(":machines prod-weu/api")
	s.shows(`Machines prod-weu/api \[12\]`)
	s.check(s.Press("U"))
	s.check(s.Send("50%"))
	s.accepts(`Press y`)
	s.check(s.Press("y"))
	s.shows(`Started job upgrade-`)

	s.types(":machines prod-eus2/apps")
	before, err := strconv.Atoi(s.shows(`Machines prod-eus2/apps \[(\d+)\]`))
	s.check(err)
	s.check(s.Send("+3"))
	s.accepts(`Add 3 machines(?s:.*)Press y`)
	s.check(s.Press("y"))
	s.shows(`Started job create-`)

	// A bare escape with a key on its heels, as a slow link delivers them.
	s.check(s.Send("\x1b4"))
	s.shows(`Machines \[\d+\]`)
	s.types("/pool=search")
	s.check(s.Press("r"))
	node := s.accepts(`drain 1: (\S+)(?s:.*)Press y`)
	s.check(s.Press("y"))
	s.shows(`drain \S+ ✓ succeeded`)
	s.shows(node + ` .*Running cordoned`)

	s.check(s.Press("J"))
	s.shows(`create-\w+ +create prod-eus2/apps +✓ succeeded +3/3`)
	s.shows(`upgrade-\w+ +upgrade prod-weu/api +✓ succeeded +12/12`)
	s.types(":machines prod-eus2/apps /phase=Running")
	s.shows(fmt.Sprintf(`Machines prod-eus2/apps \[%d\]`, before+3))
	s.types(":machines prod-weu/api /up-to-date=yes")
	s.shows(`Machines prod-weu/api \[12\]`)

	s.types(":q")
	s.exits(0)
}
