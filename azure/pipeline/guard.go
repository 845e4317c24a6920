package pipeline

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
)

// guard refuses requests to any host but the endpoint, and writes that are not allowed.
func (o *Options) guard(request *http.Request) error {
	// Next-page links and operation URLs come from replies and journals, and would get our token.
	if Origin(request.URL) != Origin(o.Endpoint) {
		return &model.Fault{
			Class:   model.FaultInvalid,
			Message: "a link leads to " + model.Clean(request.URL.Host) + ", which is not the Azure endpoint " + o.Endpoint.Host,
			Remedy:  "check azure.cloud and azure.endpoint",
		}
	}
	if isRead(request) {
		return nil
	}
	if o.ReadOnly {
		return &model.Fault{Class: model.FaultReadOnly, Message: "read-only mode allows no change in Azure", Remedy: "start fleettui without --readonly"}
	}
	if tooBroad(request) {
		return &model.Fault{Class: model.FaultInvalid, Message: "fleettui sends no action on a whole scale set, and no reimageall", Remedy: "name one instance"}
	}
	if o.ReadOnlyEntry != nil {
		if entry := o.ReadOnlyEntry(model.ID(path.Clean(request.URL.Path))); entry != "" {
			return model.ReadOnlyFault(entry)
		}
	}
	return model.CheckWrite(request.Context())
}

// tooBroad reports whether a request is reimageall, which wipes data disks too, or an action on a scale set, which takes
// every instance when it names none or "*". A set's delete is the exception: Azure requires its IDs.
func tooBroad(request *http.Request) bool {
	if request.Method != http.MethodPost {
		return false
	}
	target, action := path.Split(path.Clean(strings.ToLower(request.URL.Path)))
	onSet := model.ID(path.Clean(target)).Type() == model.TypeScaleSet
	return action == "reimageall" || onSet && action != "delete" || path.Base(target) == "*"
}

// Origin is a URL's scheme, host and port, for comparing. It spells out the port, since Azure's links may add :443.
func Origin(u *url.URL) string {
	port := u.Port()
	if port == "" && u.Scheme == "https" {
		port = "443"
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(port, "80")
}

var credentialPath = regexp.MustCompile(`(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.ContainerService/managedClusters/[^/]+/listClusterUserCredential$`)

// isRead includes the two POSTs that change nothing: a query, and the fetch of a cluster's kubeconfig.
func isRead(request *http.Request) bool {
	return request.Method == http.MethodGet ||
		request.Method == http.MethodPost && (strings.EqualFold(request.URL.Path, ratelimit.GraphPath) || credentialPath.MatchString(request.URL.Path))
}

// checkScope puts a write to its context's scope. The scope's reads get none of the
// write's values, or the SDK would give them its headers, and take their reply for the write's.
func checkScope(request *http.Request) error {
	scope := model.ScopeOf(request.Context())
	if scope == nil || isRead(request) {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(request.Context(), cancel)()
	return scope(ctx, model.ID(path.Clean(request.URL.Path)), request.Method == http.MethodDelete)
}
