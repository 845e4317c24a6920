package ops

import (
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Env holds what plans and jobs depend on: Azure, the clusters and the live model.
type Env struct {
	Cloud Cloud // nil with --no-azure
	// Connect gives the cluster behind a context. It fails if ref.Server is set
	// and the context now names another server.
	Connect  func(ref model.ClusterRef) (Cluster, error)
	Fleet    Fleet
	Metrics  Metrics   // may be nil
	Prices   PriceList // nil when prices are switched off
	StateDir string
	Operator string // user@host
	ReadOnly bool
	// Pod is the name of the pod in which this process runs a job, if it is one.
	Pod string

	engine *Engine
}

// Fleet is the live model. It may be stale, so plans use it to find targets and then read those directly.
type Fleet interface {
	Snapshot() *model.Snapshot
	// Resources is everything known of Azure, whether or not a machine uses it.
	Resources() model.Resources
	// ReadOnly is what the config protects, in view or not.
	ReadOnly() model.ReadOnlyClusters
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
			remedy = fmt.Sprintf("connect to it in the console, set azure.directConnect in the config (adminCredential without Entra ID), or run: az aks get-credentials --subscription %s --resource-group %s --name %s",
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

// CheckPool refuses a pool that lacks what that kind of job Needs, and says how the change is made instead.
func (e *Env) CheckPool(pool model.PoolRef, kind Kind) error {
	job, _ := e.engine.definitions.Find(kind) // an unknown job needs nothing, which no pool allows
	if pool.Allows(job.Needs) {
		return nil
	}
	denial := pool.Denial(job.Needs, string(kind))
	return Refuse("pool "+pool.String(), denial.Reason, denial.Remedy)
}

// Jobs lists the jobs whose journals are on this machine.
func (e *Env) Jobs() Listing { return e.engine.Jobs() }

// UnfinishedJobs is Engine.Unfinished.
func (e *Env) UnfinishedJobs() Listing { return e.engine.Unfinished() }
