package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

// ReadDocument returns an object's JSON as the API server gives it, with whatever secrets that holds.
// It lists by name, since the viewer's role may list pods, PDBs and NodeClaims but not get them.
func (c *Cluster) ReadDocument(ctx context.Context, apiVersion, resource, namespace, name string) ([]byte, error) {
	api := coreAPI
	if strings.Contains(apiVersion, "/") {
		api = "/apis/" + apiVersion
	}
	path := api + "/" + resource
	if namespace != "" {
		path = namespaced(api, namespace, resource)
	}
	var list struct {
		Kind  string
		Items []map[string]json.RawMessage
	}
	query := url.Values{"fieldSelector": {fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}}
	if err := c.api.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: path, Query: query, JSON: true}, &list); err != nil {
		return nil, err
	}
	kind := strings.TrimSuffix(list.Kind, "List")
	if len(list.Items) != 1 || list.Items[0] == nil {
		return nil, &model.Fault{Class: model.FaultNotFound, Message: fmt.Sprintf("the cluster has no %s %s", kind, name)}
	}
	// The items of a list do not say what they are.
	object := list.Items[0]
	object["apiVersion"], _ = json.Marshal(apiVersion)
	object["kind"], _ = json.Marshal(kind)
	return json.Marshal(object)
}
