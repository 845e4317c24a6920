package model

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// AnnotationApplied lists, as JSON, what a pool's template has put on a Node.
const AnnotationApplied = "fleettui.io/applied"

type applied struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Taints      []string `json:"taints,omitempty"` // key:Effect
}

// ApplyTemplate sets the template's labels, annotations and taints, and removes
// those that an earlier call set and the template no longer has.
func (e *NodeEdit) ApplyTemplate(template Template) {
	var before applied
	_ = json.Unmarshal([]byte(e.Annotations[AnnotationApplied]), &before) // with no readable record, nothing is ours to remove
	now := applied{
		Labels:      applyPairs(e.Labels, before.Labels, template.Labels),
		Annotations: applyPairs(e.Annotations, before.Annotations, template.Annotations),
	}
	for _, taint := range template.Taints {
		now.Taints = append(now.Taints, taintSlot(taint))
	}
	e.Taints = slices.DeleteFunc(e.Taints, func(t Taint) bool {
		ours := slices.Contains(before.Taints, taintSlot(t)) || slices.Contains(now.Taints, taintSlot(t))
		return ours && !slices.Contains(template.Taints, t)
	})
	for _, taint := range template.Taints {
		if !slices.Contains(e.Taints, taint) {
			e.Taints = append(e.Taints, taint)
		}
	}
	delete(e.Annotations, AnnotationApplied)
	if len(now.Labels)+len(now.Annotations)+len(now.Taints) > 0 {
		encoded, _ := json.Marshal(now) // plain data always marshals
		e.Annotations[AnnotationApplied] = string(encoded)
	}
}

// taintSlot is what a Node may hold only one taint of.
func taintSlot(t Taint) string { return t.Key + ":" + t.Effect }

func applyPairs(have map[string]string, before []string, want map[string]string) []string {
	for _, key := range before {
		delete(have, key)
	}
	maps.Copy(have, want)
	return slices.Sorted(maps.Keys(want))
}

// ApplyTags returns have with the declared tags set, and without those that an
// earlier call set and that are no longer declared.
func ApplyTags(have, declared Tags) Tags {
	ours := append(strings.Split(have.Get(TagApplied), ","), TagApplied)
	names := slices.Sorted(maps.Keys(declared))
	ours = append(ours, names...)
	tags := Tags{}
	for name, value := range have {
		if !slices.ContainsFunc(ours, func(our string) bool { return strings.EqualFold(our, name) }) {
			tags[name] = value
		}
	}
	maps.Copy(tags, declared)
	if len(names) > 0 {
		tags[TagApplied] = strings.Join(names, ",")
	}
	return tags
}
