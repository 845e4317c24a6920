package kube

import (
	"context"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

const (
	coreAPI = apiclient.CoreAPI
	// conflictTries bounds the read, change and write loops.
	conflictTries = 10
)

// named is the path of one object of a collection. A slash in the name cannot lead to another object.
func named(collection, name string) string {
	return collection + "/" + strings.ReplaceAll(name, "/", "%2F")
}

// namespaced is the path of a collection in a namespace.
func namespaced(api, namespace, resource string) string {
	return named(api+"/namespaces", namespace) + "/" + resource
}

func get[T any](ctx context.Context, c *Cluster, path string) (*T, error) {
	object := new(T)
	if err := c.api.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: path}, object); err != nil {
		return nil, err
	}
	return object, nil
}

// send sends a body, and decodes the reply into result unless that is nil.
func (c *Cluster) send(ctx context.Context, method, path string, body, result any) error {
	return c.api.Do(ctx, apiclient.Request{Method: method, Path: path, Body: body}, result)
}

func deleteOptions(uid string) *metav1.DeleteOptions {
	options := &metav1.DeleteOptions{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}}
	if uid != "" {
		options.Preconditions = metav1.NewUIDPreconditions(uid)
	}
	return options
}

// remove deletes the object of that UID, or of any when uid is empty. Gone or replaced is no error.
func (c *Cluster) remove(ctx context.Context, path, uid string) error {
	err := c.send(ctx, http.MethodDelete, path, deleteOptions(uid), nil)
	if err = replacedIsGone(err); isNotFound(err) {
		return nil
	}
	return err
}

// replacedIsGone turns a failed UID precondition into not found: the object that was meant no longer exists.
func replacedIsGone(err error) error {
	fault := model.FaultOf(err)
	if fault == nil || fault.Class != model.FaultConflict || !strings.Contains(fault.Message, "UID in") {
		return err
	}
	gone := *fault
	gone.Class, gone.Remedy = model.FaultNotFound, ""
	return &gone
}

func isNotFound(err error) bool { return model.ClassOf(err) == model.FaultNotFound }

// retryOnConflict repeats a read, change and write while it loses races.
func retryOnConflict(attempt func() error) error {
	var err error
	for range conflictTries {
		if err = attempt(); model.ClassOf(err) != model.FaultConflict {
			break
		}
	}
	return err
}
