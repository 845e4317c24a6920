// Package gatetest gets machines past the gate, for the tests of the drivers that delete them.
package gatetest

import (
	"context"
	"testing"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// Cluster is an API server's answers to the gate.
type Cluster struct {
	Nodes      []*model.Node
	Pods       []*model.Pod
	Volumes    []*model.Volume
	VolumesErr error
}

// ReadNode implements gate.Cluster.
func (c *Cluster) ReadNode(_ context.Context, name string) (*model.Node, error) {
	for _, node := range c.Nodes {
		if node.Name == name {
			return node, nil
		}
	}
	return nil, &model.Fault{Class: model.FaultNotFound}
}

// ListNodes implements gate.Cluster.
func (c *Cluster) ListNodes(context.Context) ([]*model.Node, error) { return c.Nodes, nil }

// ListPodsOn implements gate.Cluster. The pods are on whichever node is asked for.
func (c *Cluster) ListPodsOn(context.Context, string) ([]*model.Pod, error) { return c.Pods, nil }

// ListVolumes implements gate.Cluster.
func (c *Cluster) ListVolumes(context.Context) ([]*model.Volume, error) {
	return c.Volumes, c.VolumesErr
}

// Pass gives each machine a cordoned Node in the cluster, and asks the gate.
func (c *Cluster) Pass(t testing.TB, pool model.PoolRef, machines ...*model.Machine) gate.Pass {
	t.Helper()
	for _, machine := range machines {
		machine.Node = &model.Node{Name: machine.Name, Unschedulable: true, Conditions: []model.Condition{{Type: "Ready", Status: "True"}}}
		c.Nodes = append(c.Nodes, machine.Node)
	}
	pass, holds, err := gate.Check(t.Context(), c, gate.Request{Pool: pool, Machines: machines})
	if err != nil || len(holds) > 0 {
		t.Fatalf("the gate answered %v, %v", holds, err)
	}
	return pass
}

// Machines is a Pass for machines of a pool that run nothing.
func Machines(t testing.TB, pool model.PoolRef, refs ...model.MachineRef) gate.Pass {
	t.Helper()
	var machines []*model.Machine
	for _, ref := range refs {
		machine := &model.Machine{Name: ref.Name, ID: ref.ID, VM: &model.VM{UID: ref.UID}}
		if ref.AKSName != "" {
			machine.AKS = &model.AKSMachine{Name: ref.AKSName}
		}
		machines = append(machines, machine)
	}
	return new(Cluster).Pass(t, pool, machines...)
}

// VM is a Pass for a VM in no pool.
func VM(t testing.TB, id model.ID) gate.Pass {
	t.Helper()
	return Machines(t, model.PoolRef{}, model.MachineRef{ID: id})
}

// Claim is a Pass for the machine of a NodeClaim.
func Claim(t testing.TB, name, uid string) gate.Pass {
	t.Helper()
	return new(Cluster).Pass(t, model.PoolRef{}, &model.Machine{Claim: &model.NodeClaim{Name: name, UID: uid}})
}
