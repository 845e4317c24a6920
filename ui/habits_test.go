package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/document"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/ui/actions"
)

var testDocuments = document.Reader{
	Cluster: func(_ context.Context, ref document.Ref) ([]byte, error) {
		return fmt.Appendf(nil, `{"kind": %q, "metadata": {"name": %q, "annotations": {"motd": "\u001b[2Jhello", "join-token": "hunter22"}}}`, ref.Kind, ref.Name), nil
	},
	Azure: func(_ context.Context, id model.ID) ([]byte, error) {
		return fmt.Appendf(nil, `{"type": %q, "properties": {"userData": "hunter22"}}`, id.Type()), nil
	},
}

func (w *fakeWorkloads) PodsOn(_ context.Context, cluster *model.Cluster, node string) workload.Answer[*workload.NodePod] {
	answer := workload.Answer[*workload.NodePod]{Sources: w.sources()}
	if w.failure == nil {
		answer.Rows = []*workload.NodePod{
			{Name: "kafka-0", Namespace: "data", Cluster: cluster.Name, Node: node, State: "NotReady", Owner: "StatefulSet/kafka", MilliCPU: 1500, Memory: 4 << 30, Created: before(time.Hour)},
			{Name: "web-1", Namespace: "shop", Cluster: cluster.Name, Node: node, State: "Ready", Labels: map[string]string{"app": "web"}, Created: before(time.Minute)},
		}
	}
	return answer
}

// launches records the programs that a story starts.
type launches []actions.Program

func (l *launches) record(s *setup) {
	s.Prepare = func(_ context.Context, program actions.Program) (func() error, error) {
		return func() error {
			*l = append(*l, program)
			return nil
		}, nil
	}
}

// were checks the programs that were started since the last check.
func (l *launches) were(c *console, want ...string) {
	c.Helper()
	if got := model.Map(*l, func(p actions.Program) string { return strings.Join(p.Args, "|") }); !slices.Equal(got, want) {
		c.Fatalf("started %q\n   want %q\n%s", got, want, c.screen())
	}
	*l = nil
}

func TestYShowsCopiesAndSavesAMachinesDocumentsWithoutSecrets(t *testing.T) {
	var saved string
	story(t, func(s *setup) {
		s.fleet.Clusters[0].Machines[0].VM.Tags["password"] = "hunter22"
		s.Save = func(name string, data []byte) (string, error) {
			saved = string(data)
			return name, nil
		}
	}, func(c *console) {
		c.resize(120, 200)
		c.press(":machines prod /apps-0", "enter", "y")
		for _, want := range []string{`motd: "\e[2Jhello"`, "type: microsoft.compute/virtualmachines", "phase: Running"} {
			c.press("ctrl+y", "ctrl+s")
			for _, text := range []string{c.screen(), c.clipboard, saved} {
				if !strings.Contains(text, want) || !strings.Contains(text, document.Hidden) || strings.Contains(text, "hunter22") || strings.Contains(text, "\x1b") {
					t.Fatalf("want %q, and no secret or escape, in:\n%s", want, text)
				}
			}
			c.press("right")
		}
		c.press("esc", "enter")
		c.sees("password=" + document.Hidden)
	})
}

func TestYShowsEachRowsOwnDocument(t *testing.T) {
	for want, keys := range map[string][]string{
		"managedclusters":            {":clusters /staging", "enter"},
		"managedclusters/agentpools": {":pools staging", "enter"},
		"networkinterfaces":          {"5"},
		"virtualnetworks/subnets":    {":capacity /kind=subnet", "enter"},
		"kind: Pod":                  {":po apps-0", "enter"},
		"kind: PDB":                  {"D"},
		"name: kafka-1":              {"P"},
		"not a document":             {"9"},
	} {
		story(t, nil, func(c *console) {
			c.press(append(keys, "y")...)
			c.sees(want)
		})
	}
}

func TestASlowOrFailedDocumentHoldsUpNothing(t *testing.T) {
	story(t, func(s *setup) {
		s.Documents = document.Reader{Azure: testDocuments.Azure, Cluster: func(context.Context, document.Ref) ([]byte, error) {
			time.Sleep(time.Minute)
			return nil, errors.New("nodes is forbidden")
		}}
	}, func(c *console) {
		c.press(":machines /apps-0", "enter", "y", "ctrl+y")
		c.sees("Reading Node apps-0", "once it has been read")
		c.press("right")
		c.sees("userData: (redacted)")
		c.wait(time.Minute)
		c.press("left")
		c.sees("Node apps-0 was not read: nodes is forbidden", "[Node ✗]")
	})
}

func TestPoLeadsToTheSelectedMachinesPods(t *testing.T) {
	for _, word := range []string{":po", ":pod", ":pods", ":PO"} {
		story(t, nil, func(c *console) {
			c.press(":machines /apps-1", "enter", word)
			c.misses(word + "ols")
			c.press("enter")
			c.sees("Pods on apps-1 prod [2]")
			c.cursorOn("kafka-0")
			c.press("j", "ctrl+d")
			c.sees("Put the cursor on a machine first") // a pod's row never stands for its machine
			c.press(word+" app=web", "enter")
			c.sees("[1 of 2]")
			c.cursorOn("web-1")
		})
	}
}

func TestPoSaysWhyItListsNoPods(t *testing.T) {
	for want, keys := range map[string][]string{
		"Pods are listed for one machine": {"3", ":po", "enter"},
		"No Node is seen for apps-6":      {":po apps-6", "enter"},
		"For a namespace":                 {"4", ":po kube-system", "enter"},
		"and 2 are marked":                {":machines /gpu", "enter", "*", "n"},
	} {
		story(t, nil, func(c *console) {
			c.press(keys...)
			c.sees(want)
			c.misses("Pods on")
		})
	}
	story(t, func(s *setup) { s.Workloads = &fakeWorkloads{failure: errors.New("down")} }, func(c *console) {
		c.press(":po apps-0", "enter")
		c.sees("The pods could not be read")
	})
}

func TestAK9sWordLeadsToNoOtherView(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("3")
		for _, word := range strings.Fields("deploy Deployments svc services ns sa sc cr ro ds d x can ing ingresses networkpolicies pvc ev secrets") {
			c.press(":"+word, "enter")
			c.sees("Type :k9s " + strings.ToLower(word) + " to")
			if c.app.Page().Name() != "pools" || c.app.dialog != nil {
				t.Fatalf(":%s led somewhere:\n%s", word, c.screen())
			}
		}
		c.press(":np", "enter")
		c.sees("For network policies, type :k9s np")
		c.press(":contexts", "enter")
		c.sees("staging")
		c.misses("Pools [")
	})
}

func TestK9sAndLogsOpenOnTheRow(t *testing.T) {
	var started launches
	story(t, func(s *setup) {
		started.record(s)
		s.ReadOnly, s.Kubeconfig, s.fleet.Clusters[0].Context = true, "/my configs/kube", "-prod admin"
	}, func(c *console) {
		const where = "--kubeconfig=/my configs/kube|--context=-prod admin|"
		const k9s = "k9s|--readonly|--splashless|" + where + "--command="
		c.press(":machines /apps-1", "enter", "l", "o", ":k9s deploy shop", "enter")
		started.were(c, k9s+`nodes /^apps-1\s`, k9s+"deploy shop")
		c.press("n", "o", "l")
		started.were(c, k9s+`pods data /^kafka-0\s`,
			"kubectl|logs|"+where+"--namespace=data|pod/kafka-0|--follow|--tail=200|--all-containers|--prefix|--ignore-errors|--max-log-requests=50")
		c.press("P", ":logs", "enter")
		c.sees("kafka-1 has no node yet")
		c.press("3", ":logs", "enter")
		c.sees("Put the cursor on a pod first")
		started.were(c)
	})
}

func TestK9sNeedsAContextOfTheKubeconfig(t *testing.T) {
	for _, direct := range []bool{true, false} {
		var started launches
		story(t, func(s *setup) {
			started.record(s)
			cluster := s.fleet.Clusters[1]
			if cluster.Context = ""; direct {
				cluster.Context = model.DirectContext(cluster.ID)
			}
		}, func(c *console) {
			c.press(":pools staging", "enter", "o")
			c.sees("staging has none", "get-credentials")
			started.were(c)
		})
	}
}

func TestAProgramsFailureIsShown(t *testing.T) {
	story(t, func(s *setup) {
		s.Prepare = func(context.Context, actions.Program) (func() error, error) {
			return func() error { return errors.New("k9s failed: exit status 3") }, nil
		}
	}, func(c *console) {
		c.press("4", "o")
		c.sees("k9s failed: exit status 3")
	})
}

// A user of an earlier release may have bound any key that was free then.
func TestEveryLaterKeyGivesWayToAUsersBinding(t *testing.T) {
	for _, key := range strings.Fields("W H P D V K E M Y > L ctrl+t n o ctrl+y") {
		story(t, func(s *setup) { s.Keys = map[string][]string{"drain": {key}} }, func(c *console) {
			c.press("4", key)
			c.sees("Drain ")
		})
	}
	story(t, func(s *setup) { s.Keys = map[string][]string{"right": {"right"}, "sources": {"l"}} }, func(c *console) {
		c.press(":po apps-0", "enter", "l")
		c.sees("Sources")
	})
}
