package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Pinned is all that a job's pod is told: the confirmed job, and the config that bears on it. It holds
// no secret. The JSON is a stored format, since the image may be of another version.
type Pinned struct {
	Header    string              `json:"header"` // the journal's first line
	Azure     config.Azure        `json:"azure"`
	Namespace string              `json:"namespace"`
	Clusters  []model.ClusterSpec `json:"clusters"` // the pod runs in the first
}

// PlanInCluster adds to a plan that its job runs as a Kubernetes Job, and whatever stands in the way of that.
func (a *App) PlanInCluster(ctx context.Context, plan *ops.Plan, image string) {
	if plan.Empty() || plan.Refused() {
		return
	}
	const here = "run it without --in-cluster"
	if len(plan.Clusters) == 0 || plan.Unshared || len(plan.AzureOnly) > 0 {
		plan.Block("", "a job in the cluster needs its journal there, and this one cannot have that", here)
		return
	}
	runner, home, snapshot := a.options.Config.Runner, plan.Clusters[0], a.Store.Snapshot()
	job, _ := a.Engine.Definitions().Find(plan.Kind)
	for _, ref := range plan.Clusters {
		switch view := cmp.Or(snapshot.Cluster(ref.Name), &model.Cluster{}); {
		case ref.Context == "":
			plan.Block("cluster "+ref.Name, "its API server is not reached from here, so the job could not be recorded there", here)
		case ref != home && (view.AKS == nil || !view.AKS.API.Entra):
			plan.Block("cluster "+ref.Name, "a pod in "+home.Name+" can reach only those other clusters that are AKS with Entra ID", "give it a job of its own")
		case job.Target == ops.OnClusters && view.Spec != nil && view.Spec.ManagementContext != "":
			plan.Block("cluster "+ref.Name, "a pod cannot reach its management cluster", here)
		}
	}
	if plan.UsesCloudInit() {
		plan.Block("", "its pool's cloudInit template may hold secrets, which must not go in a pod's template", here)
	}
	cluster, err := a.homeOf(plan)
	if plan.BlockOn(ops.Refusing(err)) {
		return
	}
	const setUp = "have an administrator follow examples/in-cluster/runner.yaml"
	subject := "service account " + runner.Namespace + "/" + runner.ServiceAccount
	switch clientID, err := cluster.WorkloadIdentity(ctx, runner.Namespace, runner.ServiceAccount); {
	case model.ClassOf(err) == model.FaultNotFound:
		plan.Block(subject, "cluster "+home.Name+" does not have it", setUp+", or name another under runner in the config")
	case err != nil:
		plan.Warn(subject, "it could not be checked: "+err.Error(), "")
	case clientID == "" && needsAzure(plan) && a.options.Config.Azure.Credential != credentialNone:
		plan.Block(subject, "it has no workload identity, so the pod could not sign in to Azure", setUp)
	}
	create := model.Permission{Verb: "create", Group: "batch", Resource: "jobs", Namespace: runner.Namespace}
	if lacking, _ := cluster.Lacks(ctx, create); len(lacking) > 0 { // if that cannot be asked, the create tells
		plan.Block("missing permission", "to run a job in the cluster, the user needs: "+create.String(), "have an administrator bind the role fleettui-launcher of examples/in-cluster/runner.yaml to the user")
	}
	plan.InCluster = runner.Namespace
	plan.Notef("It runs in cluster %s as a Kubernetes Job, from the image %s, with the rights of the %s.", home.Name, image, subject)
}

const credentialNone = "none"

// needsAzure counts the reaching of other clusters, which goes through AKS.
func needsAzure(plan *ops.Plan) bool { return plan.UsesAzure || len(plan.Clusters) > 1 }

func (a *App) homeOf(plan *ops.Plan) (*kube.Cluster, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cluster(plan.Clusters[0])
}

// StartInCluster creates the Kubernetes Job for a plan that has passed PlanInCluster. The caller gives the runner's image, arguments and exit codes.
func (a *App) StartInCluster(ctx context.Context, plan *ops.Plan, runner kube.Runner) (string, error) {
	cluster, err := a.homeOf(plan)
	if err != nil {
		return "", err
	}
	settings := a.options.Config.Runner
	runner.Title, runner.Namespace, runner.ServiceAccount, runner.HostNetwork = plan.Title, settings.Namespace, settings.ServiceAccount, settings.HostNetwork
	return a.Engine.Publish(ctx, plan, func(id string, header []byte) error {
		encoded, err := json.Marshal(a.pin(plan, header))
		if err != nil {
			return err
		}
		if len(encoded) > kube.MaxPinned {
			return ops.Refuse("", fmt.Sprintf("its plan takes %d KiB, and a pod's template holds %d", len(encoded)>>10, kube.MaxPinned>>10), "split it into several jobs")
		}
		runner.Job, runner.Pinned = id, string(encoded)
		if err := cluster.StartRunner(ctx, runner); err != nil {
			return fmt.Errorf("creating the Kubernetes Job: %w", err)
		}
		return nil
	})
}

func (a *App) pin(plan *ops.Plan, header []byte) Pinned {
	ours := a.options.Config.Azure
	pinned := Pinned{Header: string(header), Namespace: a.options.Config.Namespace, Azure: config.Azure{
		Cloud: ours.Cloud, Endpoint: ours.Endpoint, Credential: "workload-identity", Subscriptions: a.options.Subscriptions, PollInterval: ours.PollInterval,
	}}
	if ours.Credential == credentialNone {
		pinned.Azure.Credential = credentialNone
	}
	for _, ref := range plan.Clusters {
		var spec model.ClusterSpec
		if view := a.Store.Snapshot().Cluster(ref.Name); view != nil && view.Spec != nil {
			spec = *view.Spec
		}
		spec.Name, spec.ID, spec.Context, spec.ManagementContext, spec.AdminCredential = ref.Name, ref.ID, "", "", false
		pinned.Clusters = append(pinned.Clusters, spec)
	}
	return pinned
}

// Options completes those of the job's pod, whose current context is its own cluster's.
func (p Pinned) Options(options Options) (Options, error) {
	_, plan, err := ops.PinnedPlan([]byte(p.Header))
	if err != nil {
		return options, err
	}
	contexts := options.Kubeconfig.Contexts()
	current := slices.IndexFunc(contexts, func(c model.Context) bool { return c.Current })
	if current < 0 || len(p.Clusters) == 0 {
		return options, ops.Usagef("this runs only in the pod of a job that was started with --in-cluster")
	}
	clusters := slices.Clone(p.Clusters)
	clusters[0].Context = contexts[current].Name
	options.Config, options.NoAzure = config.ForRunner(p.Azure, p.Namespace, clusters), !needsAzure(plan)
	options.Contexts, options.Clusters = nil, model.Map(clusters, func(c model.ClusterSpec) string { return c.Name })
	return options, nil
}

// RunPinned reads the job's part of the fleet, and is then Engine.RunPinned.
func (a *App) RunPinned(ctx context.Context, p Pinned, waiting func(why string)) (id string, started bool, err error) {
	id, plan, err := ops.PinnedPlan([]byte(p.Header))
	if err != nil {
		return "", false, err
	}
	for _, other := range p.Clusters[1:] {
		a.Connect(other.ID, false)
	}
	job, _ := a.Engine.Definitions().Find(plan.Kind) // the engine refuses a kind that it lacks
	sources, err := a.Load(ctx, job.Feeds...)
	if err != nil {
		return id, false, err
	}
	for _, source := range sources {
		if source.Troubled() {
			waiting(source.Name() + ": " + source.Error)
		}
	}
	if started, err = a.Engine.RunPinned(ctx, []byte(p.Header), waiting); started && plan.Standing {
		a.poll()
	}
	return id, started, err
}
