package arm

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

const maxMinorSkew = 3

// kubernetesVersions are the patches that AKS offers, one for each minor version.
var kubernetesVersions = []string{"1.29.15", "1.30.14", "1.31.13", "1.32.9", "1.33.5", "1.34.3", "1.35.1", "1.36.1"}

func minorOf(full string) string {
	parts := strings.Split(full, ".")
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// WithPatch turns major.minor into the full version that AKS offers for it.
func WithPatch(text string) string {
	if text != minorOf(text) {
		return text
	}
	i := slices.IndexFunc(kubernetesVersions, func(full string) bool { return minorOf(full) == text })
	if i < 0 {
		return text + ".0"
	}
	return kubernetesVersions[i]
}

// nodeVersion resolves a version that nodes of the cluster are asked to run.
func (cl *cluster) nodeVersion(asked string) (string, *failure) {
	full := WithPatch(cmp.Or(asked, cl.Version))
	if asked == minorOf(cl.Version) {
		full = cl.Version
	}
	node, err := version.ParseSemantic(full)
	if err != nil || strings.HasPrefix(full, "v") {
		return "", badRequest("AgentPoolK8sVersionNotSupported", "Version %s is not supported in this region.", asked)
	}
	plane := version.MustParseSemantic(cl.Version)
	if node.GreaterThan(plane) || node.Major() != plane.Major() || node.Minor()+maxMinorSkew < plane.Minor() {
		return "", skewed(full, cl.Version)
	}
	return full, nil
}

func skewed(node, controlPlane string) *failure {
	return badRequest("NodePoolMcVersionIncompatible",
		"Node pool version %s and control plane version %s are incompatible. A node pool cannot be above the control plane, or more than %d minor versions behind it.",
		node, controlPlane, maxMinorSkew)
}

func minorNumber(text string) int { return int(version.MustParseGeneric(text).Minor()) }

func newer(a, b string) bool {
	return version.MustParseSemantic(a).GreaterThan(version.MustParseSemantic(b))
}

type availableUpgrade struct {
	KubernetesVersion string `json:"kubernetesVersion"`
}

func (c *Cloud) getUpgradeProfile(_ *call, p *pool) (reply, *failure) {
	var profile struct {
		envelope
		Properties struct {
			KubernetesVersion      string             `json:"kubernetesVersion"`
			OSType                 string             `json:"osType"`
			LatestNodeImageVersion string             `json:"latestNodeImageVersion"`
			Upgrades               []availableUpgrade `json:"upgrades,omitempty"`
			RecentlyUsedVersions   []usedVersion      `json:"recentlyUsedVersions,omitempty"`
		} `json:"properties"`
	}
	profile.envelope = envelope{ID: p.agent.ID + "/upgradeProfiles/default", Name: "default", Type: typeAgentPool + "/upgradeProfiles"}
	shown := &profile.Properties
	shown.KubernetesVersion, shown.OSType, shown.LatestNodeImageVersion = p.version, "Linux", aksImagePrefix+c.aksImage().latest()
	shown.RecentlyUsedVersions = slices.Clone(p.agent.recent)
	for _, offered := range kubernetesVersions {
		if p.cluster.PoolsSkipNoMinor && minorNumber(offered) > minorNumber(p.version)+1 {
			break
		}
		if full, f := p.cluster.nodeVersion(minorOf(offered)); f == nil && newer(full, p.version) {
			shown.Upgrades = append(shown.Upgrades, availableUpgrade{full})
		}
	}
	return ok(profile)
}
