package modeltest

import "k8s.io/apimachinery/pkg/labels"

// AnyOf parses the terms of a node affinity, such as "zone in (1,2)".
func AnyOf(terms ...string) []labels.Selector {
	var selectors []labels.Selector
	for _, term := range terms {
		selector, err := labels.Parse(term)
		if err != nil {
			panic(err)
		}
		selectors = append(selectors, selector)
	}
	return selectors
}
