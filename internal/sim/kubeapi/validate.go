package kubeapi

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func invalid(res *resource, obj object, problems ...*field.Error) error {
	return apierrors.NewInvalid(res.gvk().GroupKind(), obj.GetName(), problems)
}

// validate checks all metadata, and the parts of a spec that a node tool
// writes or depends on. Current is nil for a new object.
func validate(res *resource, obj, current object) error {
	metadata, spec := field.NewPath("metadata"), field.NewPath("spec")
	checkName := apivalidation.NameIsDNSSubdomain
	if res.group == rbacGroup || res.name == "events" {
		checkName = func(string, bool) []string { return nil }
	}
	problems := apivalidation.ValidateObjectMetaAccessor(obj, res.namespaced, checkName, metadata)
	if current != nil {
		problems = append(problems, apivalidation.ValidateImmutableField(obj.GetUID(), current.GetUID(), metadata.Child("uid"))...)
		if current.GetDeletionTimestamp() != nil {
			problems = append(problems, apivalidation.ValidateNoNewFinalizers(obj.GetFinalizers(), current.GetFinalizers(), metadata.Child("finalizers"))...)
		}
	}

	switch obj := obj.(type) {
	case *corev1.Node:
		problems = append(problems, validateTaints(obj.Spec.Taints, spec.Child("taints"))...)
		if old, ok := current.(*corev1.Node); ok && old.Spec.ProviderID != "" && old.Spec.ProviderID != obj.Spec.ProviderID {
			problems = append(problems, field.Forbidden(spec.Child("providerID"), `node updates may not change providerID except from "" to valid`))
		}
	case *corev1.Pod:
		if len(obj.Spec.Containers) == 0 {
			problems = append(problems, field.Required(spec.Child("containers"), ""))
		}
		if old, ok := current.(*corev1.Pod); ok && old.Spec.NodeName != obj.Spec.NodeName {
			problems = append(problems, field.Forbidden(spec, "pod updates may not change the node"))
		}
	case *policyv1.PodDisruptionBudget:
		if obj.Spec.MinAvailable != nil && obj.Spec.MaxUnavailable != nil {
			problems = append(problems, field.Invalid(spec, obj.Spec, "minAvailable and maxUnavailable cannot be both set"))
		}
		problems = append(problems, metav1validation.ValidateLabelSelector(obj.Spec.Selector, metav1validation.LabelSelectorValidationOptions{}, spec.Child("selector"))...)
	case *coordinationv1.Lease:
		if seconds := obj.Spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
			problems = append(problems, field.Invalid(spec.Child("leaseDurationSeconds"), *seconds, "must be greater than 0"))
		}
	case *corev1.ConfigMap:
		for name := range obj.Data {
			for _, problem := range validation.IsConfigMapKey(name) {
				problems = append(problems, field.Invalid(field.NewPath("data").Key(name), name, problem))
			}
		}
	}
	if len(problems) > 0 {
		return invalid(res, obj, problems...)
	}
	return nil
}

func validateTaints(taints []corev1.Taint, path *field.Path) field.ErrorList {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	var problems field.ErrorList
	for i, taint := range taints {
		at := path.Index(i)
		problems = append(problems, metav1validation.ValidateLabelName(taint.Key, at.Child("key"))...)
		for _, problem := range validation.IsValidLabelValue(taint.Value) {
			problems = append(problems, field.Invalid(at.Child("value"), taint.Value, problem))
		}
		if !slices.Contains(effects, taint.Effect) {
			problems = append(problems, field.NotSupported(at.Child("effect"), taint.Effect, effects))
		}
		if slices.ContainsFunc(taints[:i], func(earlier corev1.Taint) bool { return earlier.MatchTaint(&taint) }) {
			problems = append(problems, field.Duplicate(at, taint.ToString()))
		}
	}
	return problems
}
