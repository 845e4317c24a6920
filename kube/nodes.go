package kube

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/trim"
	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

const nodesPath = coreAPI + "/nodes"

var allNodes = watch.Collection[corev1.Node]{Path: nodesPath, Keep: trim.NodeFields}

// Ping checks that the API server and its storage answer this user. It waits for a server that is only slow.
func (c *Cluster) Ping(ctx context.Context) error {
	return c.api.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: nodesPath, Query: url.Values{"limit": {"1"}}, NoRetry: true}, nil)
}

// ListNodes lists the nodes by name.
func (c *Cluster) ListNodes(ctx context.Context) ([]*model.Node, error) {
	return watch.List(ctx, c.api, allNodes, trim.NewInterner().Node)
}

// ReadNode reads one node.
func (c *Cluster) ReadNode(ctx context.Context, name string) (*model.Node, error) {
	node, err := c.readNode(ctx, name, "")
	if err != nil {
		return nil, err
	}
	return trim.NewInterner().Node(node), nil
}

func (c *Cluster) readNode(ctx context.Context, name, uid string) (*corev1.Node, error) {
	node, err := get[corev1.Node](ctx, c, named(nodesPath, name))
	if err == nil && uid != "" && string(node.UID) != uid {
		return nil, &model.Fault{Class: model.FaultNotFound, Message: fmt.Sprintf("the node %s has been replaced by another of the same name", name)}
	}
	return node, err
}

// nodePatch is a JSON merge patch. The resource version makes it conditional.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool           `json:"unschedulable,omitempty"`
		Taints        *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
}

// EditNode reads the node, calls edit, and patches what changed, starting over on a conflict.
func (c *Cluster) EditNode(ctx context.Context, name, uid string, edit func(*model.NodeEdit)) error {
	defer c.contended.Delete(name)
	return retryOnConflict(func() error {
		node, err := c.readNode(ctx, name, uid)
		if err != nil {
			return err
		}
		edited := model.NodeEdit{
			Unschedulable: node.Spec.Unschedulable,
			Labels:        map[string]string{},
			Annotations:   map[string]string{},
			Taints:        trim.Taints(node.Spec.Taints),
			Overridden:    overriddenMarks(node),
		}
		maps.Copy(edited.Labels, node.Labels)
		maps.Copy(edited.Annotations, node.Annotations)
		edit(&edited)
		patch, changed := patchFor(node, edited)
		if !changed {
			return nil
		}
		if err = c.send(ctx, http.MethodPatch, named(nodesPath, name), patch, nil); model.ClassOf(err) == model.FaultConflict {
			c.contended.Store(name, true)
		}
		return err
	})
}

func patchFor(node *corev1.Node, edited model.NodeEdit) (patch nodePatch, changed bool) {
	patch.Metadata.ResourceVersion = node.ResourceVersion
	patch.Metadata.Labels = mapPatch(node.Labels, edited.Labels)
	patch.Metadata.Annotations = mapPatch(node.Annotations, edited.Annotations)
	if edited.Unschedulable != node.Spec.Unschedulable {
		patch.Spec.Unschedulable = &edited.Unschedulable
	}
	if before := trim.Taints(node.Spec.Taints); !slices.Equal(before, edited.Taints) {
		taints := make([]corev1.Taint, len(edited.Taints))
		for i, taint := range edited.Taints {
			taints[i] = corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)}
			if kept := slices.Index(before, taint); kept >= 0 {
				taints[i] = node.Spec.Taints[kept] // with its timeAdded, from which tolerations count
			}
		}
		patch.Spec.Taints = &taints
	}
	return patch, len(patch.Metadata.Labels)+len(patch.Metadata.Annotations) > 0 || patch.Spec.Unschedulable != nil || patch.Spec.Taints != nil
}

func mapPatch(before, after map[string]string) map[string]*string {
	patch := map[string]*string{}
	for key := range before {
		if _, kept := after[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			patch[key] = &value
		}
	}
	return patch
}

// DeleteNode deletes the node with that UID. Already gone is no error.
func (c *Cluster) DeleteNode(ctx context.Context, name, uid string) error {
	return c.remove(ctx, named(nodesPath, name), uid)
}
