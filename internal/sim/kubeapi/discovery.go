package kubeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// serveDiscovery answers the paths that name no resource.
func (s *Server) serveDiscovery(w http.ResponseWriter, c *call) error {
	switch strings.TrimSuffix(c.Path, "/") {
	case "/readyz", "/livez", "/healthz":
		fmt.Fprint(w, "ok")
		return nil
	case "/metrics":
		s.writeMetrics(w)
		return nil
	case "/version":
		running := s.version()
		parsed, err := utilversion.ParseGeneric(running)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		return json.NewEncoder(w).Encode(version.Info{
			Major:      strconv.Itoa(int(parsed.Major())),
			Minor:      strconv.Itoa(int(parsed.Minor())),
			GitVersion: "v" + strings.TrimPrefix(running, "v"),
			Platform:   "linux/amd64",
		})
	case "/api":
		return writeObject(w, c, http.StatusOK, &metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}})
	case "/apis":
		return writeObject(w, c, http.StatusOK, s.groups())
	}

	wanted, _ := splitPath(c.Path)
	list := &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList", APIVersion: "v1"}, GroupVersion: wanted.String()}
	for _, res := range s.served() {
		if res.groupVersion() == wanted {
			list.APIResources = append(list.APIResources, res.describe()...)
		}
	}
	if len(list.APIResources) == 0 {
		return errNoRoute
	}
	return writeObject(w, c, http.StatusOK, list)
}

func (s *Server) groups() *metav1.APIGroupList {
	list := &metav1.APIGroupList{TypeMeta: metav1.TypeMeta{Kind: "APIGroupList", APIVersion: "v1"}}
	for _, res := range s.served() {
		if res.group == "" || slices.ContainsFunc(list.Groups, func(g metav1.APIGroup) bool { return g.Name == res.group }) {
			continue
		}
		only := metav1.GroupVersionForDiscovery{GroupVersion: res.groupVersion().String(), Version: res.version}
		list.Groups = append(list.Groups, metav1.APIGroup{Name: res.group, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only})
	}
	return list
}

// describe lists the resource and its subresources.
func (r *resource) describe() []metav1.APIResource {
	create := metav1.Verbs{"create"}
	described := []metav1.APIResource{{Name: r.name, SingularName: strings.ToLower(r.kind), Namespaced: r.namespaced, Kind: r.kind, Verbs: create}}
	if !r.virtual {
		described[0].Verbs = metav1.Verbs{"create", "delete", "get", "list", "patch", "update", "watch"}
	}
	if r.status {
		described = append(described, metav1.APIResource{Name: r.name + "/status", Namespaced: r.namespaced, Kind: r.kind, Verbs: metav1.Verbs{"get", "patch", "update"}})
	}
	if r == pods {
		described = append(described, metav1.APIResource{Name: "pods/eviction", Namespaced: true, Group: "policy", Version: "v1", Kind: "Eviction", Verbs: create})
	}
	return described
}
