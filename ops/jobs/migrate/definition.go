// Package migrate moves an AKS pool's workloads to a copy of the pool that has another size, OS SKU,
// set of zones or pod limit, and then deletes the old pool.
//
// One loop (move.go) grows one pool as it drains and shrinks another. The job runs it from the
// old pool to the new, and a cancel runs it the other way. Neither pool autoscales meanwhile.
package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// Request moves a pool. What it leaves out, the new pool takes from the old.
type Request struct {
	Pool    string
	To      string
	Size    string
	OSSKU   string
	Zones   []string
	MaxPods int
	Count   int
	KeepOld bool
	Rollout rollout.Options
	Drain   drain.Options
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return "migrate" }

// actionDeleteInAzure is the one Azure permission that only this job needs.
const actionDeleteInAzure = "Microsoft.ContainerService/managedClusters/agentPools/delete"

// Definition describes the migrate job.
func Definition() ops.Definition {
	return ops.Define(ops.Recipe[Request, spec]{
		Info: ops.Info{
			Summary: "Move an AKS pool's pods to a new pool of another size, OS or zones", Help: help, Example: "migrate prod/apps --to apps2 --size Standard_D8ds_v5",
			Key: ">", KeyHelp: "Move a pool to another size, OS or zones",
			Target: ops.OnePool, Needs: model.RolledByAKS, Access: rollout.Access, Grants: grants,
		},
		Bind: (*Request).bind, Plan: plan, Suggest: suggest, Run: run, Undo: undo, Observe: observe,
		Accept: func(s spec, control ops.Control) error {
			if control.Verb == ops.VerbSet && control.Target == "max-unavailable" && s.Old.Mode == model.ModeSystem && rollout.RoundUp(control.Value, 1) > 0 {
				return systemNeedsSurge(s.From)
			}
			return drain.Accept(control, s.Olds)
		},
		CheckBounds: func(s spec, sets []ops.Control) error {
			bounds := s.Bounds.After(sets)
			if surge, unavailable := s.shares(bounds); surge+unavailable == 0 {
				return rollout.BothZero(s.From, bounds, s.Capacity.Olds)
			}
			return nil
		},
	})
}

func grants(cluster *model.Cluster) []ops.Grant {
	if cluster.AKS == nil {
		return nil
	}
	return append(ops.PoolGrants(cluster), ops.Grant{Action: "migrate AKS pools", Scope: cluster.ID, Roles: []ops.AzureRole{ops.OperatorRole}, Actions: []string{actionDeleteInAzure}})
}

var (
	poolName    = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
	linuxSKUs   = []string{"Ubuntu", "Ubuntu2204", "Ubuntu2404", "Ubuntu2604", "AzureLinux", "AzureLinux3", "AzureContainerLinux", "Flatcar"}
	windowsSKUs = []string{"Windows2019", "Windows2022", "Windows2025", "WindowsAnnual"}
)

func checkName(name string) error {
	if !poolName.MatchString(name) {
		return errors.New("give a name of up to 12 lower-case letters and digits that starts with a letter")
	}
	return nil
}

// spellSKU gives an OS SKU as AKS spells it, or "" if there is no such one.
func spellSKU(text string) string {
	for _, sku := range slices.Concat(linuxSKUs, windowsSKUs) {
		if strings.EqualFold(sku, text) {
			return sku
		}
	}
	return ""
}

func checkSKU(text string) error {
	if spellSKU(text) == "" {
		return fmt.Errorf("give one of %s", strings.Join(slices.Concat(linuxSKUs, windowsSKUs), ", "))
	}
	return nil
}

func skusOf(agent *model.AgentPool) []string {
	if isWindows(agent) {
		return windowsSKUs
	}
	return linuxSKUs
}

func isWindows(agent *model.AgentPool) bool { return strings.EqualFold(agent.OS, "Windows") }

func (r *Request) bind(pools []*model.Pool) ops.Params {
	params, skus := ops.Params{Names: option.Text(&r.Pool)}, linuxSKUs
	if len(pools) == 1 && pools[0].Agent != nil && pools[0].Kind.Has(model.RolledByAKS) {
		agent := pools[0].Agent
		params.Note, skus = fmt.Sprintf("Now %d × %s, %s, %s.", agent.Count, agent.Size, agent.OSSKU, describeZones(agent.Zones)), skusOf(agent)
	}
	const same = "the old pool's"
	// Removing every old machine first is the outage that this job is there to avoid.
	bounds := slices.DeleteFunc(r.Rollout.Bind(), func(o option.Option) bool { return o.Name == "recreate" })
	for i := range bounds {
		switch o := &bounds[i]; o.Name {
		case "max-surge":
			o.Help = "the `number` or percentage of old machines by whose capacity the two pools together may exceed the old one"
		case "max-unavailable":
			o.Help, o.Common = "the `number` or percentage of old machines whose capacity may be missing", false
		case "canary":
			o.Help, o.Hint = "the `number` of new machines that must run real pods before the rest are made", "How many new machines must run real pods before the rest are made."
		}
	}
	params.Options = slices.Concat(option.List{
		{Name: "to", Value: option.Checked(&r.To, checkName), Required: true, Help: "the `name` of the new pool",
			Label: "New pool's name", Row: 1, Common: true, Hint: "Up to 12 lower-case letters and digits. A pool cannot be renamed later."},
		{Name: "size", Value: option.Text(&r.Size), Default: same, Help: "the new pool's VM `size`",
			Label: "Size", Lookup: true, Row: 2, Common: true, Hint: "The new pool gets enough machines for the old one's vCPUs, memory and GPUs."},
		{Name: "os-sku", Value: option.Checked(&r.OSSKU, checkSKU), Default: same, Help: "the new pool's OS `SKU`, such as AzureLinux",
			Label: "OS SKU", Row: 3, Common: true, Suggest: skus, Hint: "A Linux pool stays on Linux, and a Windows pool on Windows."},
		{Name: "zone", Value: option.Strings(&r.Zones), Default: same, Help: "an availability `zone` of the new pool; repeats",
			Label: "Zones", Row: 3, Common: true, Hint: "Such as 1, 2, 3. A zone that holds pods' disks cannot be left out."},
		{Name: "max-pods", Value: option.Int(&r.MaxPods), Default: same, Help: "the `number` of pods that a new node may run",
			Label: "Max pods", Row: 3, Common: true, Hint: "From 10 to 250 on each node."},
		{Name: "count", Value: option.Int(&r.Count), Default: "enough for the old pool's capacity", Help: "the `number` of machines in the new pool",
			Label: "Machines", Row: 4, Placeholder: "by capacity", Hint: "Give the new pool more or less capacity than the old one has."},
		{Name: "keep-old", Value: option.Bool(&r.KeepOld), Help: "leave the old pool in place, empty",
			Label: "Keep the old pool", Row: 5, Hint: "Empty the old pool, and do not delete it."},
	}, bounds, r.Drain.Bind(drain.Use{}))
	return params
}
