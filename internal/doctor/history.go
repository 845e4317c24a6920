package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/describe"
)

// history warns of the reads that describe and changes lack. Resource Graph leaves
// out in silence what a login may not read, so nothing else would tell that health is missing.
func (c *checks) history(ctx context.Context, client *azure.Client, cluster *model.Cluster) {
	for _, group := range describe.Groups(cluster) {
		permissions, err := client.Permissions(ctx, group)
		if lacking := slices.DeleteFunc(slices.Clone(describe.Actions), permissions.Allow); err == nil && len(lacking) > 0 {
			c.add(Warning, "health and history of "+cluster.Name, "to say why a machine is unwell and who changed it, the login needs: "+strings.Join(lacking, ", "),
				remedyFor(ops.Grant{Scope: model.ID("/subscriptions/" + group.Subscription()), Roles: []ops.AzureRole{{File: "viewer.json", Name: "fleettui viewer"}}}))
			return
		}
	}
}
