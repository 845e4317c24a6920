package ops

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Env is the world that plans and jobs act in.
type Env struct {
	Cloud Cloud // nil with --no-azure
	// Connect gives the cluster behind a context. It fails if ref.Server is set
	// and the context now names another server.
	Connect  func(ref model.ClusterRef) (Cluster, error)
	Fleet    Fleet
	Metrics  Metrics // may be nil
	StateDir string
	Operator string // user@host
	ReadOnly bool

	engine *Engine
}

// Fleet is the live model. It nominates targets, and never decides their fate.
type Fleet interface {
	Snapshot() *model.Snapshot
	// Resources is everything known of Azure, whether or not a machine uses it.
	Resources() model.Resources
	// Learn and Forget show what a job has seen before Resource Graph does.
	Learn(pool model.PoolRef, state model.PoolState, read time.Time)
	Forget(ids ...model.ID)
	SetAside([]model.SetAside)
}

// Metrics counts what jobs do.
type Metrics interface {
	CreateStarted(pool model.PoolRef, offering model.Offering)
	// CreateFailed's phase is request, provision or join.
	CreateFailed(pool model.PoolRef, offering model.Offering, phase, code string)
}

// Cluster connects to a cluster, or refuses if it is seen from Azure alone.
func (e *Env) Cluster(ref model.ClusterRef) (Cluster, error) {
	if ref.Context == "" {
		remedy := "add its context to the kubeconfig, and name it under clusters in the config"
		if ref.ID != "" {
			remedy = fmt.Sprintf("run: az aks get-credentials --subscription %s --resource-group %s --name %s",
				ref.ID.Subscription(), ref.ID.Group(), ref.ID.Name())
		}
		return nil, Refuse("cluster "+ref.Name, "it has no kubeconfig context, so its Nodes and pods cannot be read", remedy)
	}
	return e.Connect(ref)
}

// NeedAzure refuses when Azure is switched off.
func (e *Env) NeedAzure() error {
	if e.Cloud == nil {
		return Refuse("", "this change needs Azure", "run it without --no-azure")
	}
	return nil
}

// Pick is the chosen machines of one pool.
type Pick struct {
	Pool     *model.Pool
	Machines []*model.Machine
}

// PickMachines finds machines by name, drops repeats and groups them by pool.
func (e *Env) PickMachines(names []string) ([]Pick, error) {
	if len(names) == 0 {
		return nil, Usagef("name at least one machine; `fleettui get machines` lists them")
	}
	snapshot := e.Fleet.Snapshot()
	var picks []Pick
	for _, name := range names {
		machine, pool, err := snapshot.FindMachine(name)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(picks, func(p Pick) bool { return p.Pool == pool })
		if at < 0 {
			at, picks = len(picks), append(picks, Pick{Pool: pool})
		}
		if !slices.Contains(picks[at].Machines, machine) {
			picks[at].Machines = append(picks[at].Machines, machine)
		}
	}
	return picks, nil
}

// Jobs lists the jobs whose journals are on this machine.
func (e *Env) Jobs() Listing { return e.engine.Jobs() }

// CheckKind refuses an action on a pool whose owner does not allow it, and says how it is done instead.
func CheckKind(pool model.PoolRef, action Kind) error {
	adds := action == KindCreate || action == KindScale
	switch {
	case pool.Kind == model.KindForeign:
		return Refuse("pool "+pool.String(), fmt.Sprintf("its owner is %s, so fleettui does not %s its machines", pool.Owner, action),
			"make the change through its owner; cordon and drain work here")
	case pool.Kind == model.KindKarpenter && (adds || action == KindSync):
		return Refuse("pool "+pool.String(), "Karpenter owns it, and makes machines for pods that are pending",
			"edit its NodePool (spec.replicas for a static one) or scale the workload")
	case pool.Kind.RolledByAKS() && action == KindSync:
		return Refuse("pool "+pool.String(), "AKS owns its labels, taints and tags", "change them with az aks nodepool update")
	case pool.Undeclared() && action != KindDelete:
		return Refuse("pool "+pool.String(), fmt.Sprintf("a pool of kind %s takes its template from the config, which does not declare it", pool.Kind),
			"add it under clusters[].pools; docs/config.md has an example")
	}
	return nil
}
