package scenario

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// CheckLabels reports a label that Kubernetes would refuse.
func CheckLabels(labels map[string]string) error {
	for key, value := range labels {
		if err := checkLabel(key, value); err != nil {
			return err
		}
	}
	return nil
}

func checkLabel(key, value string) error {
	if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
		return fmt.Errorf("label %q: %s", key+"="+value, faults[0])
	}
	return nil
}

var effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

// ParseTaint reads key=value:Effect, where the value is optional.
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	if !slices.Contains(effects, taint.Effect) || checkLabel(key, value) != nil {
		return taint, fmt.Errorf("%q is not a taint; write key=value:Effect, with NoSchedule, PreferNoSchedule or NoExecute", text)
	}
	return taint, nil
}
