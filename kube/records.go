package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

// The stored form of Leases and goal records.
const (
	labelManagedBy     = "app.kubernetes.io/managed-by"
	managerName        = "fleettui"
	annotationFormat   = "fleettui.io/format"
	annotationName     = "fleettui.io/name"
	annotationOperator = "fleettui.io/operator"
	annotationTitle    = "fleettui.io/title"
	annotationPool     = "fleettui.io/pool"
	recordFormat       = "1"
	goalKey            = "goal.json"
)

var notInName = regexp.MustCompile(`[^a-z0-9-]`)

// objectName is a valid object name for any text. Text that has to be altered
// gets a hash after a dot, which unaltered names never hold.
func objectName(name string) string {
	const maxLength = 200
	full := managerName + "-" + name
	valid := notInName.ReplaceAllString(strings.ToLower(full), "-")
	valid = strings.TrimRight(valid[:min(len(valid), maxLength)], "-")
	if valid == full {
		return full
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", valid, sum[:8])
}

// stamp labels an object as ours, keeping what others have put on it.
func stamp(meta *metav1.ObjectMeta, annotations map[string]string) {
	metav1.SetMetaDataLabel(meta, labelManagedBy, managerName)
	metav1.SetMetaDataAnnotation(meta, annotationFormat, recordFormat)
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(meta, key, value)
	}
}

// save creates the object, or replaces it at the resource version at which it was read.
// What the server stored is decoded into saved, unless that is nil.
func (c *Cluster) save(ctx context.Context, collectionPath string, object metav1.Object, saved any) error {
	return c.saveAs(ctx, nil, collectionPath, object, saved)
}

// saveAs is save with a query.
func (c *Cluster) saveAs(ctx context.Context, query url.Values, collectionPath string, object metav1.Object, saved any) error {
	if object.GetResourceVersion() == "" {
		err := c.api.Do(ctx, apiclient.Request{Method: http.MethodPost, Path: collectionPath, Query: query, Body: object}, saved)
		if isNotFound(err) {
			return &model.Fault{Class: model.FaultInvalid, Message: model.FaultOf(err).Message, Remedy: "create the namespace, or name another in the config"}
		}
		return err
	}
	err := c.api.Do(ctx, apiclient.Request{Method: http.MethodPut, Path: named(collectionPath, object.GetName()), Query: query, Body: object}, saved)
	if isNotFound(err) {
		return &model.Fault{Class: model.FaultConflict, Message: object.GetName() + " was deleted while it was being changed"}
	}
	return err
}
