package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Versions is how one cluster stands on Kubernetes versions.
type Versions struct {
	Cluster *model.Cluster
	// Version is the control plane's. It is "" unless AKS runs the cluster.
	Version string
	Pools   []PoolVersion // those whose version is known
	// Available are the control plane's next versions, oldest first, if AvailableKnown.
	Available      []model.Upgrade
	AvailableKnown bool

	Support     Support
	SupportEnds time.Time // the last day; zero if unknown
	Announced   bool      // the day is Azure's, and not the built-in calendar's
}

// PoolVersion is the oldest version in a pool.
type PoolVersion struct {
	Pool    *model.Pool
	Version string
	Behind  int // minor versions, from the control plane
}

// AllVersions has the versions of every cluster.
func AllVersions(s *model.Snapshot) []*Versions {
	return model.Map(s.Clusters, func(cluster *model.Cluster) *Versions { return VersionsOf(s, cluster) })
}

// VersionsOf judges one cluster of the snapshot.
func VersionsOf(s *model.Snapshot, cluster *model.Cluster) *Versions {
	v := &Versions{Cluster: cluster, AvailableKnown: !cluster.AKSUnknown}
	if aks := cluster.AKS; aks != nil {
		v.Version = aks.Version
		v.Available, v.AvailableKnown = s.Versions.Upgrades[aks.UpgradeKey()]
		v.SupportEnds, v.Announced = supportEnd(s.Versions, aks)
		v.Support = v.judgeSupport(s.Versions.Releases[aks.Region()], s.Taken)
	}
	for _, pool := range cluster.Pools {
		if version := pool.OldestVersion(); version != "" {
			v.Pools = append(v.Pools, PoolVersion{pool, version, model.MinorsBetween(version, v.Version)})
		}
	}
	return v
}

// Skew is how many minor versions the oldest pool is behind the control plane.
func (v *Versions) Skew() (most int) {
	for _, pool := range v.Pools {
		most = max(most, pool.Behind)
	}
	return most
}

// Next is the version to suggest: the control plane's own while a pool lags it by a
// minor version, else the newest on offer that is no preview. It is "" if there is none.
func (v *Versions) Next() string {
	if v.Skew() > 0 && v.Support != SupportEnded && v.Support != SupportEnding {
		return v.Version
	}
	for _, upgrade := range slices.Backward(v.Available) {
		if !upgrade.Preview {
			return upgrade.Version
		}
	}
	return ""
}

// DateSource says where SupportEnds comes from.
func (v *Versions) DateSource() string {
	switch {
	case v.SupportEnds.IsZero():
		return ""
	case v.Announced:
		return "Azure"
	}
	return "the built-in calendar of " + CalendarDate
}

// SupportText says how support stands, in a sentence without its full stop.
func (v *Versions) SupportText() string {
	minor, last := model.Minor(v.Version), v.SupportEnds.Format(time.DateOnly)+", by "+v.DateSource()
	switch {
	case v.Version == "" && v.Cluster.AKSUnknown:
		return "Azure has not said whether AKS runs its control plane"
	case v.Version == "":
		return "AKS does not run its control plane"
	case v.Support == SupportUnknown:
		return fmt.Sprintf("the end of support for Kubernetes %s is unknown: the built-in calendar of %s lacks it", minor, CalendarDate)
	case v.SupportEnds.IsZero() && v.Support == SupportEnded:
		return fmt.Sprintf("Kubernetes %s is out of support", minor)
	case v.SupportEnds.IsZero():
		return fmt.Sprintf("Azure supports Kubernetes %s, and gives no end date", minor)
	case v.Support == SupportEnded:
		return fmt.Sprintf("support for Kubernetes %s ended on %s", minor, last)
	case v.Support == SupportOverdue:
		return fmt.Sprintf("support for Kubernetes %s was to end on %s; Azure still lists it", minor, last)
	}
	return fmt.Sprintf("support for Kubernetes %s ends on %s", minor, last)
}

var supportSeverities = map[Support]Severity{SupportEnded: Warning, SupportEnding: Warning, SupportOverdue: Notice}

func (v *Versions) problems() (problems []*Problem) {
	name := v.Cluster.Name
	if severity, troubled := supportSeverities[v.Support]; troubled {
		p := &Problem{
			Key: "support", Severity: severity, Kind: ProblemVersion, Cluster: name, Subject: "control plane", What: v.SupportText(),
			Remedy: Remedy{Action: ActionUpgrade, Text: "upgrade the cluster", Clusters: []string{name}, Version: v.Next()},
		}
		if v.Support == SupportEnding {
			p.Due = v.SupportEnds.Add(day)
		} else if !v.SupportEnds.IsZero() {
			p.Since = v.SupportEnds.Add(day)
		}
		problems = append(problems, p)
	}
	for _, lagging := range v.Pools {
		if lagging.Behind < model.MaxSkew {
			continue
		}
		pool := lagging.Pool
		p := &Problem{
			Key: pool.String() + "/skew", Severity: Warning, Kind: ProblemVersion, Cluster: name, Pool: pool.Name, Subject: pool.Name,
			What: fmt.Sprintf("Kubernetes %s is %d minor versions behind the control plane's %s, and the skew allows %d",
				lagging.Version, lagging.Behind, v.Version, model.MaxSkew),
			Remedy: Remedy{Action: ActionInspect, Text: "have its owner upgrade it", Pool: pool.String()},
		}
		switch {
		case pool.Kind.Has(model.ScaleSetModel):
			p.Remedy.Text = "upgrade it to a newer image"
		case pool.Allows(model.Resizable):
			p.Remedy = Remedy{Action: ActionUpgrade, Text: "upgrade", Pool: pool.String(), Version: v.Version}
		}
		if lagging.Behind > model.MaxSkew {
			p.Severity = Critical
		}
		problems = append(problems, p)
	}
	return problems
}
