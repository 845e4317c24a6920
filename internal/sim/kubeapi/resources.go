package kubeapi

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// resource describes one collection of the API.
type resource struct {
	group, version, name, kind string

	namespaced bool
	status     bool // has a status subresource
	generation bool // counts changes to its spec
	versioned  bool // refuses an update that has no resourceVersion
	untyped    bool // held as unstructured JSON
	custom     bool // served only while its CustomResourceDefinition exists
	virtual    bool // answers a create, and stores nothing

	// fields are the field selectors it has besides name and namespace.
	fields map[string]func(object) string
}

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	karpenterGroup = "karpenter.sh"
)

var (
	namespaces = &resource{version: "v1", name: "namespaces", kind: "Namespace", status: true}
	nodes      = &resource{version: "v1", name: "nodes", kind: "Node", status: true, fields: nodeFields}
	pods       = &resource{version: "v1", name: "pods", kind: "Pod", namespaced: true, status: true, generation: true, fields: podFields}
	volumes    = &resource{version: "v1", name: "persistentvolumes", kind: "PersistentVolume", status: true}
	claims     = &resource{version: "v1", name: "persistentvolumeclaims", kind: "PersistentVolumeClaim", namespaced: true, status: true}

	deployments  = &resource{group: "apps", version: "v1", name: "deployments", kind: "Deployment", namespaced: true, status: true, generation: true}
	replicaSets  = &resource{group: "apps", version: "v1", name: "replicasets", kind: "ReplicaSet", namespaced: true, status: true, generation: true}
	statefulSets = &resource{group: "apps", version: "v1", name: "statefulsets", kind: "StatefulSet", namespaced: true, status: true, generation: true}
	daemonSets   = &resource{group: "apps", version: "v1", name: "daemonsets", kind: "DaemonSet", namespaced: true, status: true, generation: true}
	budgets      = &resource{group: "policy", version: "v1", name: "poddisruptionbudgets", kind: "PodDisruptionBudget", namespaced: true, status: true, generation: true, versioned: true}

	definitions   = &resource{group: "apiextensions.k8s.io", version: "v1", name: "customresourcedefinitions", kind: "CustomResourceDefinition", untyped: true, versioned: true}
	accessReviews = &resource{group: "authorization.k8s.io", version: "v1", name: "selfsubjectaccessreviews", kind: "SelfSubjectAccessReview", virtual: true}
	selfReviews   = &resource{group: "authentication.k8s.io", version: "v1", name: "selfsubjectreviews", kind: "SelfSubjectReview", virtual: true}
)

var resources = []*resource{
	namespaces, nodes, pods, volumes, claims,
	{version: "v1", name: "events", kind: "Event", namespaced: true, fields: eventFields},
	{version: "v1", name: "serviceaccounts", kind: "ServiceAccount", namespaced: true},
	{version: "v1", name: "configmaps", kind: "ConfigMap", namespaced: true},
	{version: "v1", name: "secrets", kind: "Secret", namespaced: true, fields: secretFields},
	deployments, replicaSets, statefulSets, daemonSets, budgets,
	{group: "batch", version: "v1", name: "jobs", kind: "Job", namespaced: true, status: true, generation: true},
	{group: "storage.k8s.io", version: "v1", name: "volumeattachments", kind: "VolumeAttachment", status: true, versioned: true},
	{group: "coordination.k8s.io", version: "v1", name: "leases", kind: "Lease", namespaced: true, versioned: true},
	{group: rbacGroup, version: "v1", name: "roles", kind: "Role", namespaced: true},
	{group: rbacGroup, version: "v1", name: "rolebindings", kind: "RoleBinding", namespaced: true},
	{group: rbacGroup, version: "v1", name: "clusterroles", kind: "ClusterRole"},
	{group: rbacGroup, version: "v1", name: "clusterrolebindings", kind: "ClusterRoleBinding"},
	definitions, accessReviews, selfReviews,
	{group: karpenterGroup, version: "v1", name: "nodeclaims", kind: "NodeClaim", status: true, generation: true, versioned: true, untyped: true, custom: true},
	{group: karpenterGroup, version: "v1", name: "nodepools", kind: "NodePool", status: true, generation: true, versioned: true, untyped: true, custom: true},
	{group: "cluster.x-k8s.io", version: "v1beta1", name: "machines", kind: "Machine", namespaced: true, versioned: true, untyped: true, custom: true},
	{group: "machine.sapcloud.io", version: "v1alpha1", name: "machines", kind: "Machine", namespaced: true, versioned: true, untyped: true, custom: true},
}

var nodeFields = map[string]func(object) string{
	"spec.unschedulable": func(o object) string { return strconv.FormatBool(o.(*corev1.Node).Spec.Unschedulable) },
}

var podFields = map[string]func(object) string{
	"spec.nodeName": func(o object) string { return o.(*corev1.Pod).Spec.NodeName },
	"status.phase":  func(o object) string { return string(o.(*corev1.Pod).Status.Phase) },
}

var secretFields = map[string]func(object) string{
	"type": func(o object) string { return string(o.(*corev1.Secret).Type) },
}

var eventFields = map[string]func(object) string{
	"involvedObject.apiVersion": func(o object) string { return o.(*corev1.Event).InvolvedObject.APIVersion },
	"involvedObject.kind":       func(o object) string { return o.(*corev1.Event).InvolvedObject.Kind },
	"involvedObject.name":       func(o object) string { return o.(*corev1.Event).InvolvedObject.Name },
	"involvedObject.namespace":  func(o object) string { return o.(*corev1.Event).InvolvedObject.Namespace },
	"involvedObject.uid":        func(o object) string { return string(o.(*corev1.Event).InvolvedObject.UID) },
	"reason":                    func(o object) string { return o.(*corev1.Event).Reason },
	"source":                    func(o object) string { return o.(*corev1.Event).Source.Component },
	"type":                      func(o object) string { return o.(*corev1.Event).Type },
}

// field returns the reader for a selectable field, or nil.
func (r *resource) field(name string) func(object) string {
	switch name {
	case "metadata.name":
		return object.GetName
	case "metadata.namespace":
		return object.GetNamespace
	}
	return r.fields[name]
}

func (r *resource) groupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: r.group, Version: r.version}
}

func (r *resource) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.group, Resource: r.name}
}

func (r *resource) gvk() schema.GroupVersionKind { return r.groupVersion().WithKind(r.kind) }

func (r *resource) newObject() object {
	return r.instantiate(r.kind, &unstructured.Unstructured{}).(object)
}

func (r *resource) newList() runtime.Object {
	return r.instantiate(r.kind+"List", &unstructured.UnstructuredList{})
}

// instantiate returns an empty value of the kind's Go type, or untyped if it has none.
func (r *resource) instantiate(kind string, untyped runtime.Object) runtime.Object {
	gvk := r.groupVersion().WithKind(kind)
	obj, err := scheme.Scheme.New(gvk)
	if err != nil {
		obj = untyped
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

// served lists the resources that exist now.
func (s *Server) served() []*resource {
	s.mu.Lock()
	defer s.mu.Unlock()
	served := make([]*resource, 0, len(resources))
	for _, res := range resources {
		if !res.custom || s.get(definitions, key{Name: res.groupResource().String()}) != nil {
			served = append(served, res)
		}
	}
	return served
}
