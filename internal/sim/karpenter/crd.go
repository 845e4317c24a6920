package karpenter

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

var (
	groupVersion = schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}

	// NodeClaims is the resource of the machines that Karpenter owns.
	NodeClaims = groupVersion.WithResource("nodeclaims")
	// NodePools is the resource of Karpenter's pools.
	NodePools = groupVersion.WithResource("nodepools")

	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

// The documents here have no Go types short of importing Karpenter itself.
const definitionTemplate = `{
	"apiVersion": "apiextensions.k8s.io/v1",
	"kind": "CustomResourceDefinition",
	"metadata": {"name": "%[1]s.karpenter.sh"},
	"spec": {
		"group": "karpenter.sh",
		"scope": "Cluster",
		"names": {"plural": %[1]q, "kind": %[2]q},
		"versions": [{
			"name": "v1",
			"served": true,
			"storage": true,
			"subresources": {"status": {}},
			"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
		}]
	}
}`

// install defines NodeClaims and NodePools, with no schema, and returns once both are served.
func install(ctx context.Context, client dynamic.Interface) error {
	for _, kind := range []string{"NodeClaim", "NodePool"} {
		if err := define(ctx, client, kind); err != nil {
			return fmt.Errorf("defining Karpenter's %s: %w", kind, err)
		}
	}
	return nil
}

func define(ctx context.Context, client dynamic.Interface, kind string) error {
	plural := strings.ToLower(kind) + "s"
	definition := &unstructured.Unstructured{}
	if err := definition.UnmarshalJSON(fmt.Appendf(nil, definitionTemplate, plural, kind)); err != nil {
		return err
	}
	if _, err := client.Resource(definitions).Create(ctx, definition, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.Resource(groupVersion.WithResource(plural)).List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil, nil
	})
}
