// Package gate is the one check before a machine is destroyed, wiped or restarted.
//
// The calls that do so take their targets from a Pass, and only Check
// can put a machine in one. Check reads the Node, its pods and its volumes from
// the API server, and never from a cache.
package gate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

const concurrentReads = 8

// Cluster is the API server, read directly.
type Cluster interface {
	ReadNode(ctx context.Context, name string) (*model.Node, error)
	ListNodes(ctx context.Context) ([]*model.Node, error)
	ListPodsOn(ctx context.Context, node string) ([]*model.Pod, error)
	ListVolumes(ctx context.Context) ([]*model.Volume, error)
}

// Request asks whether machines may be destroyed.
type Request struct {
	// Pool and State are the read of Azure that the machines come from. They are zero for VMs in no pool.
	Pool  model.PoolRef
	State model.PoolState
	// Machines are checked by their parts in Azure. The Node of each is only where the search starts.
	Machines []*model.Machine
	Consent  Consent
	// OwnerDrains is for machines that AKS cordons and drains itself before it reimages them.
	OwnerDrains bool
	// Action is for a machine that is to stay. Its Pass is good for that action, and for no delete.
	Action model.VMAction
}

// Check returns a Pass for the machines that may be destroyed now, and a Hold for each of the others.
func Check(ctx context.Context, cluster Cluster, request Request) (Pass, map[*model.Machine]*Hold, error) {
	c := &check{Request: request, cluster: cluster}
	c.nodes = sync.OnceValues(func() ([]*model.Node, error) { return cluster.ListNodes(ctx) })
	c.rejoined = sync.OnceValues(c.rejoin)
	// The slow read goes first, so that the pods are the last thing seen.
	if !request.Consent.AnyLocalData && !request.Action.KeepsLocalData() {
		c.volumes, c.volumesErr = cluster.ListVolumes(ctx)
		if c.volumesErr != nil && model.ClassOf(c.volumesErr) != model.FaultForbidden {
			return Pass{}, nil, fmt.Errorf("reading the PersistentVolumes: %w", c.volumesErr)
		}
	}
	verdicts := make([]*Hold, len(request.Machines))
	var reads errgroup.Group
	reads.SetLimit(concurrentReads)
	for i, machine := range request.Machines {
		reads.Go(func() (err error) {
			if verdicts[i], err = c.judge(ctx, machine); err != nil {
				return fmt.Errorf("checking what runs on %s: %w", machine.Name, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return Pass{}, nil, err
	}
	pass, holds := Pass{cluster: cluster, request: request, checked: time.Now()}, map[*model.Machine]*Hold{}
	pass.request.Machines = nil
	for i, machine := range request.Machines {
		if verdicts[i] != nil {
			holds[machine] = verdicts[i]
		} else {
			pass.request.Machines = append(pass.request.Machines, machine)
		}
	}
	return pass, holds, nil
}

// check is one call of Check. The list of all Nodes is read only if a machine needs it.
type check struct {
	Request
	cluster    Cluster
	volumes    []*model.Volume
	volumesErr error
	nodes      func() ([]*model.Node, error)
	rejoined   func() ([]*model.Machine, error)
}

func (c *check) judge(ctx context.Context, machine *model.Machine) (*Hold, error) {
	node, unmatched, err := c.findNode(ctx, machine)
	switch {
	case err != nil:
		return nil, err
	case len(unmatched) > 0:
		return Unmatched(machine, unmatched), nil
	case !HasVM(machine) && !node.Ready():
		return nil, nil // nothing is left to destroy
	}
	var pods []*model.Pod
	if node != nil {
		pods, err = c.cluster.ListPodsOn(ctx, node.Name)
	} else {
		pods, err = PodsWithoutNode(ctx, c.cluster, machine)
	}
	if err != nil {
		return nil, err
	}
	if hold, err := c.judgeData(machine, node, pods); hold != nil || err != nil || c.OwnerDrains {
		return hold, err
	}
	if node == nil {
		return NodeDeleted(machine.Name, pods, c.Consent), nil
	}
	return c.judgePods(machine, node, pods), nil
}

// PodsWithoutNode lists the pods that are still bound to a running machine's name, though no Node has it.
func PodsWithoutNode(ctx context.Context, cluster Cluster, machine *model.Machine) ([]*model.Pod, error) {
	if !HasVM(machine) || machine.Phase == model.PhaseStopped {
		return nil, nil
	}
	pods, err := cluster.ListPodsOn(ctx, machine.Name)
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	if _, err := cluster.ReadNode(ctx, machine.Name); model.ClassOf(err) != model.FaultNotFound {
		return nil, err // they are another machine's
	}
	return pods, nil
}

// HasVM reports whether the machine may still have disks and running pods.
func HasVM(machine *model.Machine) bool { return machine.Phase != model.PhaseNoVM }

// findNode trusts the Node that the caller knows only while it is Ready: the VM may have registered another since.
func (c *check) findNode(ctx context.Context, machine *model.Machine) (own *model.Node, unmatched []*model.Node, err error) {
	if known := machine.Node; known != nil {
		node, err := c.cluster.ReadNode(ctx, known.Name)
		if err != nil && model.ClassOf(err) != model.FaultNotFound {
			return nil, nil, err
		}
		if node.Ready() && node.UID == known.UID {
			return node, nil, nil
		}
	}
	if c.Pool.Name == "" {
		nodes, err := c.nodes()
		own, unmatched = join.NodeOf(machine.VM, nodes)
		return own, unmatched, err
	}
	machines, err := c.rejoined()
	if err != nil {
		return nil, nil, err
	}
	ref := machine.Ref()
	for _, now := range machines {
		if machine.InAzure() && now.InAzure() && ref.Is(now) || machine.Claim != nil && now.Claim == machine.Claim {
			return now.Node, now.Unmatched, nil
		}
	}
	return nil, nil, &model.Fault{Class: model.FaultConflict, Message: "its Node now places it in another pool", Remedy: "cancel the job, and plan it again"}
}

func (c *check) rejoin() ([]*model.Machine, error) {
	nodes, err := c.nodes()
	var claims []*model.NodeClaim
	for _, machine := range c.Machines {
		if machine.Claim != nil {
			claims = append(claims, machine.Claim)
		}
	}
	return join.Pool(c.Pool, c.State, nodes, claims, model.Goal{}, time.Now()), err
}

func (c *check) judgeData(machine *model.Machine, node *model.Node, pods []*model.Pod) (*Hold, error) {
	if c.volumesErr != nil && !c.Consent.NewMachine {
		return VolumesUnknown(machine.Name, c.volumesErr), nil
	}
	node = NodeOrName(machine, node)
	volumes, err := LocalVolumes(c.Consent.Unconsented(machine, node, c.volumes), node, pods, c.nodes)
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	return LocalData(machine.Name, volumes), nil
}

func (c *check) judgePods(machine *model.Machine, node *model.Node, pods []*model.Pod) *Hold {
	if !node.Unschedulable {
		return &Hold{Machine: machine.Name, Problem: "its Node is not cordoned", Undrained: node}
	}
	now := time.Now()
	var names []string
	for _, pod := range pods {
		if c.Consent.Moves(pod) && c.Consent.Awaits(pod, node, now) {
			names = append(names, pod.Ref())
		} else if c.Consent.LosesEmptyDir(pod) && !pod.Terminating() && !pod.Daemon() && !pod.Mirror {
			return &Hold{Machine: machine.Name, Problem: "pod " + pod.Ref() + ", outside --pod-selector, would lose its emptyDir data", Remedy: "pass --delete-emptydir-data"}
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return &Hold{Machine: machine.Name, Problem: "it still runs " + model.List(names, 5), Undrained: node}
}
