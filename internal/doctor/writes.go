package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// dryRunJob stands for a job in the marks of a dry run.
const dryRunJob = "dry-run"

// recordFinder says where a user's records go.
type recordFinder interface {
	LeaseNamespace(context.Context) (string, error)
	GoalNamespace(context.Context) (string, error)
	JournalNamespace(context.Context) (string, error)
}

// dryRun is one kind of write that jobs make, sent by the call that they use.
type dryRun struct {
	name    string
	needs   string // the Action whose permissions it takes
	ifNot   string // what its refusal means
	limited bool   // the Action still works without it
	// try returns what it did, to follow "passed:".
	try func(context.Context) (string, error)
}

var (
	errNoNode = errors.New("there is no Node to try it on")
	errNoPod  = errors.New("no pod that a drain would move was found")
)

// sample is what the dry runs are aimed at.
type sample struct {
	cluster ops.Cluster
	nodes   []*model.Node // those most like a job's targets first
	pod     func() (*model.Pod, error)
}

func newSample(ctx context.Context, cluster ops.Cluster, view *model.Cluster) *sample {
	s := &sample{cluster: cluster}
	var others []*model.Node
	for _, pool := range view.Pools {
		for _, machine := range pool.Machines {
			switch node := machine.Node; {
			case node == nil || node.Labels["kubernetes.azure.com/hostedvm"] != "": // AKS's own, which no job touches
			case node.Unschedulable || node.Labels["kubernetes.azure.com/mode"] == "system":
				others = append(others, node)
			default:
				s.nodes = append(s.nodes, node)
			}
		}
	}
	s.nodes = append(s.nodes, others...)
	s.pod = sync.OnceValues(func() (*model.Pod, error) { return s.findPod(ctx) })
	return s
}

// findPod prefers a workload's pod to the system's.
func (s *sample) findPod(ctx context.Context) (*model.Pod, error) {
	const mostNodes = 5
	var system *model.Pod
	tries := min(len(s.nodes), mostNodes)
	for i := range tries {
		// The Nodes are in the order of their pools, and a whole pool may be idle. The system's come last.
		node := s.nodes[i*(len(s.nodes)-1)/max(tries-1, 1)]
		pods, err := s.cluster.ListPodsOn(ctx, node.Name)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			switch {
			case pod.Mirror || pod.Daemon() || pod.Finished():
			case pod.Namespace != kube.DefaultNamespace:
				return pod, nil
			default:
				system = pod
			}
		}
	}
	if system == nil {
		return nil, errNoPod
	}
	return system, nil
}

func (s *sample) onNode(verb string, write func(context.Context, *model.Node) error) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		if len(s.nodes) == 0 {
			return "", errNoNode
		}
		return verb, write(ctx, s.nodes[0])
	}
}

func (s *sample) editing(verb string, edit func(*model.NodeEdit)) func(context.Context) (string, error) {
	return s.onNode(verb, func(ctx context.Context, node *model.Node) error {
		return s.cluster.EditNode(ctx, node.Name, node.UID, edit)
	})
}

func (s *sample) onPod(verb string, write func(context.Context, *model.Pod, int) error) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		pod, err := s.pod()
		if err != nil {
			return "", err
		}
		if err = write(ctx, pod, -1); model.ClassOf(err) == model.FaultBudget {
			err = nil // a budget is asked only after admission
		}
		return verb, err
	}
}

func placed(records string, find func(context.Context) (string, error)) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		namespace, err := find(ctx)
		return records + " in " + namespace, err
	}
}

func (s *sample) dryRuns() []dryRun {
	cordon := drain.MarkAccess.Action
	runs := []dryRun{
		{name: "cordon", needs: cordon, ifNot: "no job can cordon or drain", try: s.editing("cordon", func(edit *model.NodeEdit) {
			edit.Unschedulable, edit.Annotations[string(model.MarkCordon)] = true, dryRunJob
		})},
		{name: "taint", needs: cordon, limited: true, ifNot: "rollouts go without their steering taint, and `sync` cannot set taints", try: s.editing("taint", func(edit *model.NodeEdit) {
			edit.Taints = append(edit.Taints, model.Taint{Key: "fleettui.io/dry-run", Effect: "PreferNoSchedule"})
		})},
		{name: "label", needs: cordon, limited: true, ifNot: "`sync` cannot set labels", try: s.editing("label", func(edit *model.NodeEdit) {
			edit.Labels["fleettui.io/dry-run"] = "true"
		})},
		{name: "eviction", needs: "drain", ifNot: "a drain cannot move that pod", try: s.onPod("eviction", s.cluster.Evict)},
		{name: "pod delete", needs: "bypass budgets", ifNot: "--disable-eviction cannot move that pod", try: s.onPod("pod delete", s.cluster.DeletePod)},
		{name: "Node delete", needs: ops.ChangePools, limited: true, ifNot: "jobs wait for the cluster to remove the Node of a machine that they delete, and fail if it does not", try: s.onNode("Node delete", func(ctx context.Context, node *model.Node) error {
			return s.cluster.DeleteNode(ctx, node.Name, node.UID)
		})},
		{name: "bootstrap token", needs: grow.JoinAccess.Action, ifNot: "no standalone VM can join", try: func(ctx context.Context) (string, error) {
			_, err := s.cluster.EnsureToken(ctx, model.BootstrapToken{ID: "dryrun", Secret: model.Secret(ops.Token(16)), Expires: time.Now()})
			return "bootstrap token", err
		}},
	}
	if finder, ok := s.cluster.(recordFinder); ok {
		runs = append(runs,
			dryRun{name: "Lease", needs: ops.ChangePools, ifNot: "no job can take a pool", try: placed("Leases", finder.LeaseNamespace)},
			dryRun{name: "goal record", needs: ops.ChangePools, ifNot: "no job can record a pool's goal", try: placed("goal records", finder.GoalNamespace)},
			dryRun{name: "journal", needs: ops.JournalAccess.Action, ifNot: "nobody can take this user's jobs over", try: placed("journals", finder.JournalNamespace)})
	}
	return runs
}

// writes sends the writes of the permitted actions as server-side dry runs, since admission
// can refuse what RBAC allows. It returns the actions that still stand.
func (c *checks) writes(ctx context.Context, cluster ops.Cluster, view *model.Cluster, permitted []string) []string {
	name := "writes in " + view.Name
	runs := slices.DeleteFunc(newSample(ctx, cluster, view).dryRuns(), func(run dryRun) bool { return !slices.Contains(permitted, run.needs) })
	done, errs := make([]string, len(runs)), make([]error, len(runs))
	var trying sync.WaitGroup
	for i, run := range runs {
		trying.Go(func() { done[i], errs[i] = run.try(kube.DryRun(ctx)) })
	}
	trying.Wait()

	var passed, untried []string
	for i, run := range runs {
		switch err, fault := errs[i], model.FaultOf(errs[i]); model.ClassOf(err) {
		case model.FaultDenied, model.FaultForbidden:
			c.add(Warning, name, fmt.Sprintf("a dry run of the %s was refused, so %s: %s", run.name, run.ifNot, fault.Message), fault.Remedy)
			permitted = slices.DeleteFunc(permitted, func(action string) bool {
				return !run.limited && (action == run.needs || run.needs == drain.MarkAccess.Action && action == "drain")
			})
		default:
			switch {
			case err == nil:
				passed = append(passed, done[i])
			case fault == nil && ctx.Err() == nil:
				untried = append(untried, fmt.Sprintf("%s (%v)", run.name, err))
			default:
				c.add(Warning, name, fmt.Sprintf("a dry run of the %s proved nothing: %v", run.name, err), "run doctor again; a webhook with side effects refuses every dry run")
			}
		}
	}
	if len(untried) > 0 {
		c.add(OK, name, "dry runs passed: "+cmp.Or(strings.Join(passed, ", "), "none")+"; not tried: "+strings.Join(untried, ", "), "")
	} else if len(passed) > 0 {
		c.add(OK, name, "dry runs passed: "+strings.Join(passed, ", "), "")
	}
	return permitted
}
