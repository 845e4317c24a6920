package kubeapi

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// object decodes the object in the request's body.
func (c *call) object() (object, error) {
	obj := c.res.newObject()
	if err := c.decode(obj); err != nil {
		return nil, err
	}
	return obj, c.matchPath(obj)
}

// matchPath checks that obj is the one that the request's path names, and gives it that namespace and kind.
func (c *call) matchPath(obj object) error {
	if c.Name != "" && obj.GetName() != c.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), c.Name))
	}
	if namespace := obj.GetNamespace(); c.res.namespaced && namespace != "" && namespace != c.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	obj.SetNamespace(c.Namespace)
	obj.GetObjectKind().SetGroupVersionKind(c.res.gvk())
	return nil
}

func (s *Server) create(c *call) (runtime.Object, error) {
	obj, err := c.object()
	if err != nil {
		return nil, err
	}
	if obj.GetResourceVersion() != "" {
		return nil, errors.New("resourceVersion should not be set on objects to be created")
	}
	if c.res.namespaced {
		if _, err := s.find(namespaces, key{Name: c.Namespace}); err != nil {
			return nil, err
		}
	}
	s.prepareNew(c.res, obj)
	if err := validate(c.res, obj, nil); err != nil {
		return nil, err
	}
	if s.get(c.res, keyOf(obj)) != nil {
		return nil, apierrors.NewAlreadyExists(c.res.groupResource(), obj.GetName())
	}
	if !c.DryRun {
		s.put(c.res, obj)
	}
	return obj, nil
}

// prepareNew fills in what the server decides about a new object.
func (s *Server) prepareNew(res *resource, obj object) {
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(s.generateName(res, obj.GetNamespace(), obj.GetGenerateName()))
	}
	obj.SetUID(s.newUID())
	obj.SetDeletionTimestamp(nil)
	if created := obj.GetCreationTimestamp(); s.startPod == nil || created.IsZero() {
		obj.SetCreationTimestamp(now())
	}
	if res.generation {
		obj.SetGeneration(1)
	}
	// A kubelet registers its Node together with the status.
	if res.status && res != nodes {
		copySection(obj, res.newObject(), statusSection)
	}
	setDefaults(obj)
}

func (s *Server) update(c *call) (runtime.Object, error) {
	obj, err := c.object()
	if err != nil {
		return nil, err
	}
	current, err := s.find(c.res, c.key())
	if err != nil {
		return nil, err
	}
	if c.res.versioned && obj.GetResourceVersion() == "" {
		return nil, invalid(c.res, obj, field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update"))
	}
	if uid := obj.GetUID(); uid != "" {
		if err := checkPreconditions(c.res, current, &metav1.Preconditions{UID: &uid}); err != nil {
			return nil, err
		}
	}
	return s.replace(c, current, obj)
}

func (s *Server) patch(c *call) (runtime.Object, error) {
	current, err := s.find(c.res, c.key())
	if err != nil {
		return nil, err
	}
	patched, err := applyPatch(c, current)
	if err != nil {
		return nil, err
	}
	obj := c.res.newObject()
	if err := json.Unmarshal(patched, obj); err != nil {
		return nil, invalid(c.res, current, field.Invalid(field.NewPath("patch"), string(c.body), err.Error()))
	}
	if err := c.matchPath(obj); err != nil {
		return nil, err
	}
	return s.replace(c, current, obj)
}

func applyPatch(c *call, current object) ([]byte, error) {
	document, err := json.Marshal(current)
	if err != nil {
		return nil, err
	}
	switch kind := types.PatchType(c.http.Header.Get("Content-Type")); {
	case kind == types.MergePatchType:
		document, err = jsonpatch.MergePatch(document, c.body)
	case kind == types.StrategicMergePatchType && !c.res.untyped:
		document, err = strategicpatch.StrategicMergePatch(document, c.body, current)
	case kind == types.JSONPatchType:
		var steps jsonpatch.Patch
		if steps, err = jsonpatch.DecodePatch(c.body); err != nil {
			break
		}
		if document, err = steps.Apply(document); err != nil {
			return nil, statusError(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "the server rejected our request due to an error in our request")
		}
	default:
		return nil, statusError(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, fmt.Sprintf("%s cannot be patched with %q", c.res.name, kind))
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return document, nil
}

// replace stores the outcome of an update or a patch.
func (s *Server) replace(c *call, current, next object) (runtime.Object, error) {
	if version := next.GetResourceVersion(); version != "" && version != current.GetResourceVersion() {
		return nil, apierrors.NewConflict(c.res.groupResource(), c.Name, errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	if next.GetUID() == "" {
		next.SetUID(current.GetUID())
	}
	next.SetResourceVersion(current.GetResourceVersion())
	next.SetCreationTimestamp(current.GetCreationTimestamp())
	next.SetDeletionTimestamp(current.GetDeletionTimestamp())
	next.SetDeletionGracePeriodSeconds(current.GetDeletionGracePeriodSeconds())
	next.SetGeneration(current.GetGeneration())
	if c.Subresource == "status" {
		copySection(next, clone(current), specSection)
	} else if c.res.status {
		copySection(next, clone(current), statusSection)
	}
	setDefaults(next)
	if err := validate(c.res, next, current); err != nil {
		return nil, err
	}
	if err := s.checkPolicies(c, current, next); err != nil {
		return nil, err
	}
	if equality.Semantic.DeepEqual(current, next) {
		return current, nil
	}
	if c.res.generation && !sameSpec(current, next) {
		next.SetGeneration(current.GetGeneration() + 1)
	}
	switch {
	case c.DryRun:
	case released(next):
		s.erase(c.res, c.key())
	default:
		s.put(c.res, next)
	}
	return next, nil
}

// section is a top-level part of an object, by its Go and JSON names.
type section struct{ goName, jsonName string }

var (
	specSection   = section{"Spec", "spec"}
	statusSection = section{"Status", "status"}
)

func (part section) of(obj object) reflect.Value {
	if untyped, ok := obj.(*unstructured.Unstructured); ok {
		return reflect.ValueOf(untyped.Object).MapIndex(reflect.ValueOf(part.jsonName))
	}
	return reflect.ValueOf(obj).Elem().FieldByName(part.goName)
}

func copySection(to, from object, part section) {
	if untyped, ok := to.(*unstructured.Unstructured); ok {
		reflect.ValueOf(untyped.Object).SetMapIndex(reflect.ValueOf(part.jsonName), part.of(from))
		return
	}
	part.of(to).Set(part.of(from))
}

func sameSpec(a, b object) bool {
	specA, specB := specSection.of(a), specSection.of(b)
	if !specA.IsValid() || !specB.IsValid() {
		return specA.IsValid() == specB.IsValid()
	}
	return equality.Semantic.DeepEqual(specA.Interface(), specB.Interface())
}
