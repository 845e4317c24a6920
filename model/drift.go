package model

import "strings"

// drifter says why machines differ from a goal. Like machines share their answer.
type drifter struct {
	kind   PoolKind
	goal   Goal
	latest Image // set for a pool that follows it
	known  map[traits][]string
}

// traits are the facts of a machine that decide its drift.
type traits struct {
	image                         Image
	version, template, aks, claim string
	staleModel                    bool
}

func (d *drifter) of(m *Machine) []string {
	has := traits{image: m.Image, version: m.Version}
	if m.VM != nil {
		has.staleModel = m.VM.StaleModel && d.kind == KindScaleSet
	}
	if m.AKS != nil {
		has.aks = m.AKS.Drift
	}
	if m.Claim != nil {
		has.claim = m.Claim.Drift
	}
	if d.goal.Template != "" {
		has.template = m.Tags().Get(TagTemplate)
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

func (d *drifter) reasons(has traits) []string {
	var reasons []string
	if reason := d.imageReason(has.image); reason != "" {
		reasons = append(reasons, reason)
	}
	if has.version != "" && d.goal.Version != "" && !VersionMatches(has.version, d.goal.Version) {
		reasons = append(reasons, "Kubernetes is "+has.version+", not "+d.goal.Version)
	}
	if has.template != "" && has.template != d.goal.Template {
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

func (d *drifter) imageReason(image Image) string {
	goal, version := d.goal.Image, image.Version()
	switch {
	case image == "" || goal == "":
		return ""
	case !image.Family().Is(goal.Family()):
		return "the image is " + image.Short() + ", not " + goal.Short()
	case version == "":
		return ""
	case image.Before(d.latest) && !d.latest.Before(goal):
		return "image " + d.latest.Version() + " is available; it has " + version
	case goal.Version() == "" || image.Is(goal) || image.Is(d.latest) ||
		strings.HasPrefix(version, goal.Version()+"-"): // the goal with a security patch
		return ""
	}
	return "the image is " + version + ", not " + goal.Version()
}
