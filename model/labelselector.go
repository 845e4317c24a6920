package model

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
)

// ParseLabelSelector reads what -l takes. It refuses an empty selector, which would pick everything.
func ParseLabelSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil || selector.Empty() {
		return nil, fmt.Errorf("%q is not a label selector; write key=value, key!=value, key, !key or key in (a,b), with commas between", text)
	}
	return selector, nil
}
