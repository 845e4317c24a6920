package ui

import (
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/usercommand"
)

func userCommand(name, key string, row usercommand.Row, harmless bool, args string) usercommand.Command {
	return usercommand.Command{Name: name, Key: key, Rows: []usercommand.Row{row}, Harmless: harmless, Args: strings.Fields(args)}
}

func withCommands(started *launches, more func(*setup)) func(*setup) {
	return func(s *setup) {
		started.record(s)
		s.Commands = []usercommand.Command{
			userCommand("peek", "Q", usercommand.Machine, true, "look $CONTEXT $POOL $NODE $ADDRESS $RESOURCE_GROUP"),
			userCommand("zap", "Z", usercommand.Machine, false, "zap $NAME"),
		}
		if more != nil {
			more(s)
		}
	}
}

func TestAUsersCommandRunsOnItsKindOfRow(t *testing.T) {
	var started launches
	story(t, withCommands(&started, nil), func(c *console) {
		c.press("3", "Q")
		c.sees(":peek runs on machines")
		c.press(":machines /apps-1", "enter", "Q", ":peek", "enter")
		started.were(c, "look|prod|apps|apps-1|10.0.0.5|nodes", "look|prod|apps|apps-1|10.0.0.5|nodes")
		c.press("Z")
		c.sees("Run zap on apps-1?", "zap apps-1")
		c.press("n")
		started.were(c)
		c.press("Z", "y")
		started.were(c, "zap|apps-1")
		c.press(":machines /apps-6", "enter", "Q")
		c.sees("this row has no value for $NODE")
		c.press(":machines /gpu", "enter", "*", "Q")
		c.sees("takes one row")
		started.were(c)
		c.press("?")
		c.sees("Your commands", "On machines: zap $NAME")
	})
}

func TestEachKindOfRowFillsItsPlaceholders(t *testing.T) {
	for _, test := range []struct {
		row               usercommand.Row
		opens, args, want string
	}{
		{usercommand.Cluster, ":clusters /staging", "$NAME $CONTEXT $SUBSCRIPTION", "staging|staging|0000"},
		{usercommand.Pool, ":pools staging", "$NAME $POOL $CLUSTER", "web|web|staging"},
		{usercommand.Pod, ":po apps-1", "$NAME $NAMESPACE $NODE", "kafka-0|data|apps-1"},
		{usercommand.Orphan, ":orphans /leak-2", "$NAME $CLUSTER", "leak-2|prod"},
		{usercommand.Subnet, ":capacity /kind=subnet", "$NAME $ID", "nodes|" + string(testSubnet)},
	} {
		var started launches
		story(t, func(s *setup) {
			started.record(s)
			s.Commands = []usercommand.Command{userCommand("peek", "Q", test.row, true, "look "+test.args)}
		}, func(c *console) {
			c.press(test.opens, "enter", "Q")
			started.were(c, "look|"+test.want)
		})
	}
}

func TestReadOnlyHidesAndRefusesWhatIsNotHarmless(t *testing.T) {
	for refusal, readOnly := range map[string]func(*setup){
		"Read-only mode: zap is off":   func(s *setup) { s.ReadOnly = true },
		"makes this cluster read-only": func(s *setup) { s.fleet.Clusters[0].Spec = &model.ClusterSpec{ReadOnly: true} },
	} {
		var started launches
		story(t, withCommands(&started, readOnly), func(c *console) {
			c.resize(300, 100)
			c.press(":machines /apps-1", "enter")
			for _, opens := range []string{"k", "?", "ctrl+a", ":"} {
				c.press(opens)
				c.sees("peek")
				c.misses("zap")
				if opens != "k" {
					c.press("esc")
				}
			}
			for _, keys := range [][]string{{"Z"}, {":zap", "enter"}} {
				c.press(keys...)
				c.sees(refusal)
			}
			c.press("Q")
			started.were(c, "look|prod|apps|apps-1|10.0.0.5|nodes")
		})
	}
}

func TestACommandMayNotTakeANameOrAKey(t *testing.T) {
	command := func(name, key string) usercommand.Command { return userCommand(name, key, usercommand.Pod, true, "x") }
	for want, commands := range map[string][]usercommand.Command{
		`"d" is the key of both mine and describe; give mine another key, or free this one with keys: {describe: []}`: {command("mine", "d")},
		`"Z" is the key of both a and b`:             {command("a", "Z"), command("b", "Z")},
		`"Ctrl-E" is not a key`:                      {command("a", "Ctrl-E")},
		"ctrl+c always quits":                        {command("a", "ctrl+c")},
		`the name "po" is taken, by the action pods`: {command("po", "")},
		`the name "a" is taken, by another of them`:  {command("a", ""), command("a", "")},
	} {
		if err := CheckKeys(testJobs, nil, commands...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := CheckKeys(testJobs, map[string][]string{"describe": {}}, command("mine", "d"), command("deploy", "")); err != nil {
		t.Errorf("with a key that was freed: %v", err)
	}
}
