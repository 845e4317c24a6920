package join

import (
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Drifter says why machines differ from a goal. Like machines share their answer.
type Drifter struct {
	Kind   model.PoolKind
	Goal   model.Goal
	Latest model.Image // set for a pool that follows it
	// LatestUnknown says that the pool follows a latest image which has not been read.
	LatestUnknown bool
	known         map[traits][]string
}

// traits are the facts of a machine that decide its drift.
type traits struct {
	image                         model.Image
	version, template, aks, claim string
	staleModel                    bool
}

// Of lists why an upgrade would replace the machine. The slice is shared, and must not be changed.
func (d *Drifter) Of(m *model.Machine) []string {
	has := traits{image: m.Image, version: m.Version}
	if m.VM != nil {
		has.staleModel = m.VM.StaleModel && d.Kind.Has(model.ScaleSetModel)
	}
	if m.AKS != nil {
		has.aks = m.AKS.Drift
	}
	if m.Claim != nil {
		has.claim = m.Claim.Drift
	}
	if d.Goal.Template != "" {
		has.template = m.Tags().Get(model.TagTemplate)
	}
	reasons, found := d.known[has]
	if !found {
		if d.known == nil {
			d.known = map[traits][]string{}
		}
		reasons = d.reasons(has)
		d.known[has] = reasons
	}
	return reasons
}

func (d *Drifter) reasons(has traits) []string {
	var reasons []string
	if reason := d.imageReason(has.image); reason != "" {
		reasons = append(reasons, reason)
	}
	if has.version != "" && d.Goal.Version != "" && !model.VersionMatches(has.version, d.Goal.Version) {
		reasons = append(reasons, "Kubernetes is "+has.version+", not "+d.Goal.Version)
	}
	if has.template != "" && has.template != d.Goal.Template {
		reasons = append(reasons, "the pool's template has changed")
	}
	if has.staleModel {
		reasons = append(reasons, "it lacks the scale set's latest model")
	}
	if has.aks != "" {
		reasons = append(reasons, "AKS wants it recreated: "+has.aks)
	}
	if has.claim != "" {
		reasons = append(reasons, "Karpenter reports "+has.claim)
	}
	return reasons[:len(reasons):len(reasons)]
}

func (d *Drifter) imageReason(image model.Image) string {
	goal, version := d.Goal.Image, image.Version()
	switch {
	case image == "" || goal == "":
		return ""
	case !image.Family().Is(goal.Family()):
		return "the image is " + image.Short() + ", not " + goal.Short()
	case version == "":
		return ""
	case image.Before(d.Latest) && !d.Latest.Before(goal):
		return "image " + d.Latest.Version() + " is available; it has " + version
	case goal.Version() == "" || image.Is(goal) || image.Is(d.Latest) ||
		strings.HasPrefix(version, goal.Version()+"-"): // the goal with a security patch
		return ""
	}
	return "the image is " + version + ", not " + goal.Version()
}
