package aksroll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func (p *planner) chooseGoal(ctx context.Context) error {
	profile, err := p.ReadProfile(ctx)
	if err != nil {
		return err
	}
	p.spec.Mode, p.spec.Goal = ToImage, model.Goal{Image: profile.LatestImage, Version: p.agent.Version}
	wanted := p.request.Version
	switch {
	case p.request.Rollback:
		return p.chooseRollback(ctx, profile.Recent)
	case profile.LatestImage == "":
		return ops.Refuse(p.Subject(), "AKS names no latest node image for it", "check its OS SKU and Kubernetes version")
	case p.request.Ahead:
		p.spec.Mode, p.spec.Goal.Version = ToVersion, wanted
	case p.agent.State != model.StateSucceeded && p.agent.NextVersion != "" && (wanted == "" || model.VersionMatches(p.agent.NextVersion, wanted)):
		// Any write resumes the upgrade that was cut short, and AKS may offer only what comes after its version.
		p.spec.Mode, p.spec.Goal.Version = ToVersion, p.agent.NextVersion
	case wanted != "" && !model.VersionMatches(p.agent.Version, wanted):
		p.spec.Mode = ToVersion
		return p.chooseVersion(ctx, wanted, profile.Versions)
	case p.RunsOtherThan(p.agent.Version): // an upgrade to the pool's version was cut short
		p.spec.Mode = ToVersion
	}
	return nil
}

func (p *planner) chooseVersion(ctx context.Context, wanted string, offered []string) error {
	cluster, err := p.ReadAKS(ctx)
	if err != nil {
		return err
	}
	if err := CheckSkew(p.spec.Pool, p.agent.Version, wanted, cluster.Version); err != nil {
		return err
	}
	matching := slices.DeleteFunc(slices.Clone(offered), func(version string) bool {
		return !model.VersionMatches(version, wanted) || model.CompareVersions(version, cluster.Version) > 0
	})
	if len(matching) == 0 {
		return ops.Refuse(p.Subject(), fmt.Sprintf("AKS offers it no upgrade from %s to %s", p.agent.Version, wanted), "it offers: "+cmp.Or(strings.Join(offered, ", "), "none"))
	}
	p.spec.Goal.Version = slices.MaxFunc(matching, model.CompareVersions)
	return nil
}

// CheckSkew refuses a version that the pool's nodes may not run beside the control plane's.
func CheckSkew(pool model.PoolRef, from, to, controlPlane string) error {
	subject := "pool " + pool.String()
	switch {
	case model.CompareVersions(to, from) < 0 && !model.VersionMatches(from, to):
		return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is older than its %s", to, from), "use --rollback to return to the previous version")
	case controlPlane == "":
	case model.CompareVersions(to, controlPlane) > 0:
		return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is ahead of the control plane's %s", to, controlPlane),
			fmt.Sprintf("upgrade that first, with fleettui upgrade %s/ --kubernetes-version %s", pool.Cluster.Name, to))
	case model.MinorsBetween(to, controlPlane) > model.MaxSkew:
		return ops.Refuse(subject, fmt.Sprintf("Kubernetes %s is more than %d minor versions behind the control plane's %s", to, model.MaxSkew, controlPlane), "choose a later version")
	}
	return nil
}

func (p *planner) chooseRollback(ctx context.Context, recent []model.UsedVersion) error {
	at := slices.IndexFunc(recent, func(used model.UsedVersion) bool {
		return used.Version != p.agent.Version || !used.Image.Is(p.agent.Image)
	})
	if at < 0 {
		return ops.Refuse(p.Subject(), "AKS lists no recently used version to return to", "it keeps the previous one for 7 days after an upgrade")
	}
	if age := time.Since(recent[at].Used); !recent[at].Used.IsZero() && age > rollbackAge {
		return ops.Refuse(p.Subject(), fmt.Sprintf("its previous version was last used %s ago, and AKS rolls back only within 7 days", model.Short(age)), "")
	}
	cluster, err := p.ReadAKS(ctx)
	if err != nil {
		return err
	}
	on := func(channel string) bool {
		return !slices.Contains([]string{"", "none", "unmanaged"}, strings.ToLower(channel))
	}
	switch {
	case on(cluster.UpgradeChannel):
		return ops.Refuse(p.Subject(), fmt.Sprintf("the cluster's auto-upgrade channel %s is on, and AKS rolls back only with none", cluster.UpgradeChannel),
			"turn it off with az aks update --auto-upgrade-channel none")
	case on(cluster.NodeOSChannel) && recent[at].Version == p.agent.Version:
		return ops.Refuse(p.Subject(), fmt.Sprintf("only its image would go back, and the cluster's node OS channel %s may keep the image as it is", cluster.NodeOSChannel),
			"turn it off with az aks update --node-os-upgrade-channel None")
	case on(cluster.NodeOSChannel):
		p.spec.ImageMayStay = true
		p.plan.Warn(p.Subject(), fmt.Sprintf("the cluster's node OS channel is %s, so the Kubernetes version goes back and the node image may stay", cluster.NodeOSChannel),
			"to take the image back too, first run az aks update --node-os-upgrade-channel None")
	}
	p.spec.Mode, p.spec.Goal = ToPrevious, model.Goal{Image: recent[at].Image, Version: recent[at].Version}
	return nil
}
