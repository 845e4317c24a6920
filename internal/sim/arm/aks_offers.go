package arm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// The minor versions that a control plane can be upgraded to end at newestMinor.
// Those before oldestSupportedMinor are listed for long-term support alone. Neither moves with the date.
const (
	oldestSupportedMinor = 34
	newestMinor          = 35
)

// upgradesFrom lists the later patches of a version, and the minor versions from least to most ahead of it.
func upgradesFrom(from string, least, most int) []string {
	upgrades := []string{}
	for _, offered := range slices.Backward(kubernetesVersions) { // AKS does not sort them.
		ahead := minorNumber(offered) - minorNumber(from)
		if newer(offered, from) && minorNumber(offered) <= newestMinor && (ahead == 0 || least <= ahead && ahead <= most) {
			upgrades = append(upgrades, offered)
		}
	}
	return upgrades
}

// upgrades are the versions that the control plane may go to next.
func (cl *cluster) upgrades() []string {
	from := cl.doc.Properties.CurrentKubernetesVersion
	switch jump := oldestSupportedMinor - minorNumber(from); {
	case cl.LongTermSupport:
		return upgradesFrom(from, 1, maxMinorSkew)
	case cl.Unsupported && jump > 0:
		return upgradesFrom(from, jump, jump)
	}
	return upgradesFrom(from, 1, 1)
}

func (c *Cloud) getClusterUpgradeProfile(_ *call, cl *cluster) (reply, *failure) {
	type upgrade struct {
		KubernetesVersion string `json:"kubernetesVersion"`
		IsOutOfSupport    bool   `json:"isOutOfSupport,omitempty"`
	}
	var profile struct {
		envelope
		Properties struct {
			ControlPlaneProfile struct {
				KubernetesVersion string    `json:"kubernetesVersion"`
				OSType            string    `json:"osType"`
				Upgrades          []upgrade `json:"upgrades,omitempty"`
			} `json:"controlPlaneProfile"`
			AgentPoolProfiles []struct{} `json:"agentPoolProfiles"`
		} `json:"properties"`
	}
	profile.envelope = envelope{ID: cl.doc.ID + "/upgradeprofiles/default", Name: "default", Type: typeCluster + "/upgradeprofiles"}
	shown := &profile.Properties.ControlPlaneProfile
	shown.KubernetesVersion, shown.OSType = cl.doc.Properties.CurrentKubernetesVersion, "Linux"
	for _, version := range cl.upgrades() {
		shown.Upgrades = append(shown.Upgrades, upgrade{version, minorNumber(version) < oldestSupportedMinor && !cl.LongTermSupport})
	}
	return ok(profile)
}

func (c *Cloud) listKubernetesVersions(*call) (reply, *failure) {
	type patch struct {
		Upgrades []string `json:"upgrades"`
	}
	type release struct {
		Version      string `json:"version"`
		Capabilities struct {
			SupportPlan []string `json:"supportPlan"`
		} `json:"capabilities"`
		PatchVersions map[string]patch `json:"patchVersions"`
	}
	var releases []release
	for _, version := range slices.Backward(kubernetesVersions) {
		r := release{Version: minorOf(version), PatchVersions: map[string]patch{version: {upgradesFrom(version, 1, maxMinorSkew)}}}
		r.Capabilities.SupportPlan = []string{"AKSLongTermSupport"}
		if minorNumber(version) >= oldestSupportedMinor {
			r.Capabilities.SupportPlan = []string{"KubernetesOfficial", "AKSLongTermSupport"}
			r.PatchVersions[version] = patch{upgradesFrom(version, 1, 1)}
		}
		if minorNumber(version) <= newestMinor {
			releases = append(releases, r)
		}
	}
	return ok(map[string][]release{"values": releases})
}

type insightIssue struct {
	IssueType          string              `json:"issueType"`
	Severity           string              `json:"severity"`
	Message            string              `json:"message"`
	RecommendedActions []map[string]string `json:"recommendedActions"`
}

type insightEvaluation struct {
	Status         string         `json:"status"`
	DetectedIssues []insightIssue `json:"detectedIssues"`
}

type insightScope struct {
	AgentPoolName            string            `json:"agentPoolName,omitempty"`
	CurrentKubernetesVersion string            `json:"currentKubernetesVersion,omitempty"`
	Evaluation               insightEvaluation `json:"evaluation,omitzero"`
}

func newInsightScope(pool, version string) insightScope {
	return insightScope{pool, version, insightEvaluation{"Passed", []insightIssue{}}}
}

func (s *insightScope) block(issueType, message, action string) {
	s.Evaluation.Status = "Failed"
	s.Evaluation.DetectedIssues = append(s.Evaluation.DetectedIssues, insightIssue{issueType, "Blocking", message, []map[string]string{{"title": action}}})
}

// generateInsights finds removed APIs in use, and pools with no room for one surge node.
func (c *Cloud) generateInsights(r *call, cl *cluster) (reply, *failure) {
	var insight struct {
		envelope
		Properties struct {
			ProvisioningState       string `json:"provisioningState"`
			UpgradeType             string `json:"upgradeType"`
			TargetKubernetesVersion string `json:"targetKubernetesVersion"`
			insightScope
			ControlPlane *insightScope  `json:"controlPlane,omitempty"`
			AgentPools   []insightScope `json:"agentPools,omitempty"`
		} `json:"properties"`
	}
	p := &insight.Properties
	if f := r.decode(p); f != nil {
		return reply{}, f
	}
	target, f := cl.readTarget(p.TargetKubernetesVersion)
	if f != nil {
		return reply{}, f
	}
	own := newInsightScope("", cl.Version)
	for _, api := range cl.removedAPIs(target) {
		own.block("APIBreakingChange", fmt.Sprintf("Deprecated APIs (%s) are removed in %s.", api, target), "Migrate to a served version of "+api.Resource)
	}
	switch p.ProvisioningState = stateSucceeded; p.UpgradeType {
	case "ControlPlane":
		p.insightScope = own
	case "ControlPlaneAndAgentPools":
		p.ControlPlane = &own
		for _, pool := range cl.rolledPools() {
			scope := newInsightScope(pool.Name, pool.version)
			if f := c.checkRoom(pool, pool.size, 1); f != nil && nodesOf(pool.agent.Properties.UpgradeSettings.MaxSurge, 1) > 0 {
				scope.block(cmp.Or(map[string]string{"SubnetIsFull": "SubnetIPExhausted", "InsufficientSubnetSize": "SubnetIPExhausted"}[f.Code], "QuotaExceeded"), f.Message, "Make room, or reduce maxSurge")
			}
			p.AgentPools = append(p.AgentPools, scope)
		}
	default:
		return reply{}, invalidParameter("The simulator does not evaluate the upgradeType '%s'.", p.UpgradeType)
	}
	name := p.UpgradeType + "-" + target
	insight.envelope = envelope{ID: cl.doc.ID + "/upgradeInsights/" + name, Name: name, Type: typeCluster + "/upgradeInsights"}
	return ok(insight)
}

// seedSupportNotice announces the end of support for the cluster's version in Resource Graph.
func (c *Cloud) seedSupportNotice(cl *cluster) {
	type details struct {
		EOLDate      string `json:"eolDate"`
		DaysUntilEOL int    `json:"daysUntilEOL"`
		SupportType  string `json:"supportType"`
	}
	var notice struct {
		envelope
		Properties struct {
			EventSource  string  `json:"eventSource"`
			EventDetails details `json:"eventDetails"`
		} `json:"properties"`
	}
	notice.envelope = newEnvelope(cl.doc.ID+"/scheduledEvents/eol", cl.Location, c.started)
	notice.Properties.EventSource = "EOLNotification"
	notice.Properties.EventDetails = details{c.started.Add(cl.SupportEnds).Format(time.DateOnly), int(cl.SupportEnds.Hours() / 24), cl.doc.Properties.SupportPlan}
	row := &indexed{address: notice.address, table: tableAKSEvents, id: notice.ID, document: must(json.Marshal(notice))}
	c.graph.edit(func() { c.graph.current[row.key] = row })
}
