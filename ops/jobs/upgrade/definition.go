package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// Request rolls pools to a new image, version or template, or takes whole clusters to a version.
type Request struct {
	Pools    []string // or clusters
	All      bool
	Image    string
	Version  string
	Rollback bool
	Stages   string
	Order    []string      // the clusters that go first
	Soak     time.Duration // between stages
	Approve  bool          // wait for an approval between stages
	// AllowShrink consents to ending with fewer machines, in a pool that has more than its count.
	AllowShrink      bool
	ControlPlaneOnly bool
	Rollout          rollout.Options
	Drain            drain.Options

	// In a cluster's upgrade, a pool is planned ahead of its control plane, and again at its turn.
	ahead, atTurn bool
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "upgrade" }

// ReplaceRequest swaps machines for new ones.
type ReplaceRequest struct {
	Machines []string
	Rollout  rollout.Options
	Drain    drain.Options
}

// Kind implements ops.Request.
func (ReplaceRequest) Kind() ops.Kind { return "replace" }

// Definition describes the upgrade job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, spec]{
		Info: ops.Info{
			Summary: "Roll pools to a new image, version or template, or upgrade whole clusters", Help: upgradeHelp, Example: "upgrade --all --stages 1,3,rest --soak 30m",
			Key: "U", KeyHelp: "Roll pools or clusters to a new image or version",
			Target: ops.OnPools, Needs: model.Replaceable, AllFlag: "all", Access: rollout.Access, Grants: grants,
		},
		Bind: (*Request).bind, Plan: planUpgrade, Run: run, Undo: undo, Observe: observeUpgrade, Accept: accept, CheckBounds: checkBounds,
	})
}

func grants(cluster *model.Cluster) []ops.Grant {
	all := ops.PoolGrants(cluster)
	if cluster.AKS != nil {
		const clusters = "Microsoft.ContainerService/managedClusters/"
		all = append(all, ops.Grant{Action: "upgrade the control plane", Scope: cluster.ID, Roles: []ops.AzureRole{ops.ClusterUpgradeRole}, Actions: []string{clusters + "write", clusters + "abort/action"}})
	}
	return all
}

func (r *Request) bind(pools []*model.Pool) ops.Params {
	var clusters []string
	for _, pool := range pools {
		clusters = model.AppendNew(clusters, pool.Cluster.Name)
	}
	staged := len(clusters) != 1
	params := ops.Params{Names: option.WholeStrings(&r.Pools), Options: slices.Concat(option.List{
		{Name: "all", Value: option.Bool(&r.All), Help: "upgrade every pool in view that is out of date; with --kubernetes-version, every control plane that is behind too"},
		{Name: "image", Value: option.Text(&r.Image), Default: "the latest", Help: "the `image` to move to",
			Label: "Image", Row: 22, Placeholder: "the pool's target image", Hint: "A version or a whole image. Pools that AKS rolls always take its latest."},
		{Name: "kubernetes-version", Value: option.Text(&r.Version), Help: "the Kubernetes `version` to move to",
			Label: "Kubernetes version", Row: 22, Placeholder: "unchanged", Hint: "Move the nodes to this version too."},
		{Name: "control-plane-only", Value: option.Bool(&r.ControlPlaneOnly), Help: "upgrade the clusters' control planes, and leave their pools",
			Hint: "Upgrade the control plane, and leave the pools as they are."},
		{Name: "rollback", Value: option.Bool(&r.Rollback), Help: "return to the image and version from before the last upgrade",
			Label: "Roll back", Row: 22, Hint: "Return to the image and version from before the last upgrade."},
		{Name: "stages", Value: option.Text(&r.Stages), Help: "how many clusters go in each stage, as a `list` such as 1,3,rest; they are taken in the order named",
			Default: "each cluster's stage in the config, else one stage", Placeholder: "as in the config, else one",
			Label: "Stages", Row: 20, Common: staged, Suggest: []string{"1,rest", "1,3,rest"}, Hint: "Group the clusters, as in 1,3,rest. A stage starts when the one before it has succeeded."},
		{Name: "soak", Value: option.Duration(&r.Soak), Help: "the `time` to wait between stages",
			Label: "Soak between stages", Row: 21, Hint: "Wait this long after each stage."},
		{Name: "approve", Value: option.Bool(&r.Approve), Help: "wait between stages until the job is approved",
			Label: "Approve each stage", Row: 20, Common: staged, Hint: "Wait for your word between stages."},
		{Name: "order", Value: option.Strings(&r.Order), Help: "the `clusters` that go first, in this order; without --stages, each is a stage of its own",
			Label: "Clusters first", Row: 20, Common: staged, Suggest: clusters, Placeholder: cmp.Or(strings.Join(clusters, ", "), "by the config's stage, then by name"),
			Hint: "Name the clusters that go first, in order. The others keep their order after them."},
		{Name: "allow-shrink", Value: option.Bool(&r.AllowShrink), Help: "let a pool that has more machines than its count end at that count",
			Label: "Allow shrink", Row: 22, Hint: "Let a pool that has more machines than its count end at that count."},
	}, r.Rollout.Bind(), r.Drain.Bind(drain.Use{}))}
	if len(pools) > 0 && !slices.ContainsFunc(pools, func(pool *model.Pool) bool { return !pool.Kind.Has(model.RolledByAKS) }) {
		for i := range params.Options {
			if o := &params.Options[i]; o.Name == "max-surge" || o.Name == "max-unavailable" {
				o.Placeholder = "the pool's own"
			}
		}
	}
	if len(pools) == 1 && pools[0].Latest != "" {
		params.Note = fmt.Sprintf("%d out of date; the latest image is %s.", pools[0].Outdated, pools[0].Latest.Short())
	}
	return params
}

// ReplaceDefinition describes the replace job.
func ReplaceDefinition() ops.Definition {
	return ops.Define(ops.Recipe[ReplaceRequest, spec]{
		Info: ops.Info{
			Summary: "Swap machines for new ones, draining the old", Help: replaceHelp, Example: "replace apps-k2m9x apps-t7w4c", Key: "R", KeyHelp: "Swap machines for new ones",
			Target: ops.OnMachines, Needs: model.Replaceable, Access: rollout.Access, Grants: ops.PoolGrants,
		},
		Bind: func(r *ReplaceRequest, _ []*model.Pool) ops.Params {
			return ops.Params{Names: option.WholeStrings(&r.Machines), Options: slices.Concat(r.Rollout.Bind(), r.Drain.Bind(drain.Use{}))}
		},
		Plan: planReplace, Run: run, Undo: undo, Observe: observeReplace, Accept: accept, CheckBounds: checkBounds,
	})
}
