package model

import "strings"

// Tags are an Azure resource's tags. Names ignore case; values do not.
type Tags map[string]string

// Lookup finds a tag by name, ignoring case.
func (t Tags) Lookup(name string) (string, bool) {
	if value, ok := t[name]; ok {
		return value, true
	}
	for key, value := range t {
		if strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get is the value of a tag, or "".
func (t Tags) Get(name string) string {
	value, _ := t.Lookup(name)
	return value
}

// The tags on the resources that fleettui makes.
const (
	TagCluster  = "fleettui-cluster"
	TagPool     = "fleettui-pool"
	TagJob      = "fleettui-job"
	TagCreated  = "fleettui-created"  // RFC 3339
	TagTemplate = "fleettui-template" // Template.Hash
	TagVersion  = "fleettui-version"  // the Kubernetes version that a VM was made for
	TagApplied  = "fleettui-applied"  // the names of the declared tags that we set, comma-separated
)

// LabelPool names the declared pool of a Node that fleettui made.
const LabelPool = "fleettui.io/pool"
