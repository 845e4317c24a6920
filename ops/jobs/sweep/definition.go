package sweep

import (
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// Request deletes orphans.
type Request struct {
	Kinds     []string
	MinAge    *time.Duration
	MaxDelete int
	Every     time.Duration
	Only      []string // IDs; empty is every orphan
	Unproven  []string // IDs picked by hand
	Clusters  []string // empty is every cluster in view
	Subnet    string   // "" is every subnet

	DeleteLocalData bool
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "sweep" }

// Definition describes the sweep job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, spec]{
		Info: ops.Info{
			Summary: "Delete NICs, disks, addresses, VMs and Nodes that belong to nothing", Help: help, Example: "sweep --kinds nic,disk --dry-run",
			Key: "x", KeyHelp: "Delete orphans, from any view",
			Target: ops.OnClusters, Feeds: model.OrphanFeeds, Access: []ops.Access{remove.NodeAccess}, Grants: grants,
		},
		Bind: (*Request).bind, Plan: plan, Run: run, Undo: stop, Observe: observe,
	})
}

func (r *Request) bind([]*model.Pool) ops.Params {
	picked := len(r.Only) > 0
	return ops.Params{Names: option.WholeStrings(&r.Clusters), Title: "Sweep orphans", Options: option.List{
		{Name: "kinds", Value: option.Strings(&r.Kinds), Default: string(model.OrphanNIC), Help: "the `kinds` to sweep, of nic, disk, ip, vm and node",
			Label: "Kinds", Common: !picked, Suggest: []string{"nic", "nic, disk, ip", "nic, disk, ip, vm, node"}, Hint: "Any of nic, disk, ip, vm and node. Only what is proven to be an orphan is deleted."},
		{Name: "min-age", Value: option.OptionalDuration(&r.MinAge), Default: model.Short(DefaultMinAge), Help: "the `age` under which nothing is swept",
			Label: "Older than", Row: 1, Common: true, Hint: "Younger resources may belong to a create that is still under way."},
		{Name: "max-delete", Value: option.Int(&r.MaxDelete), Help: "the `number` of deletes allowed, in place of the limit of a tenth of a cluster's VMs",
			Label: "Most to delete", Row: 1, Placeholder: "a tenth of the VMs", Hint: "Limits targets of every kind, in place of the limit on VMs."},
		{Name: "every", Value: option.Duration(&r.Every), Help: "repeat the sweep at this `interval`",
			Label: "Repeat every", Row: 1, Placeholder: "once", Hint: "Sweep again and again, until the job is cancelled."},
		{Name: "only", Value: option.Strings(&r.Only), Help: "sweep only the orphan with this `ID`; repeats"},
		{Name: "unproven", Value: option.Strings(&r.Unproven), Help: "also delete the NIC of unproven origin with this `ID`; repeats"},
		{Name: "cluster", Value: option.Strings(&r.Clusters), Help: "sweep only the cluster of this `name`; repeats",
			Label: "Clusters", Common: !picked, Placeholder: "all", Hint: "Clear this to sweep every cluster."},
		{Name: "subnet", Value: option.Text(&r.Subnet), Help: "sweep only the NICs in the subnet of this `name`, VNET/NAME or ID",
			Label: "Subnet", Common: r.Subnet != "", Placeholder: "all", Hint: "Clear this to sweep every subnet."},
		drain.DeleteLocalDataOption(&r.DeleteLocalData),
	}}
}

func grants(cluster *model.Cluster) []ops.Grant {
	if cluster.AKS == nil {
		return nil
	}
	return []ops.Grant{{Action: "sweep", Scope: cluster.AKS.NodeGroup(), Roles: []ops.AzureRole{ops.OperatorRole}, Actions: []string{
		"Microsoft.Network/networkInterfaces/delete", "Microsoft.Compute/virtualMachines/delete", "Microsoft.Compute/disks/delete", "Microsoft.Network/publicIPAddresses/delete",
	}}}
}
