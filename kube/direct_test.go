package kube

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fleettui/fleettui/model"
)

// fakeAKS has one cluster with Entra ID, whose FQDN is 127.0.0.1.
type fakeAKS struct {
	server string
	ca     []byte
	err    error
}

func (f fakeAKS) ReadCluster(context.Context, model.ID) (*model.AKSCluster, error) {
	return &model.AKSCluster{Hosts: []string{"127.0.0.1"}, API: model.APIAccess{Entra: true}}, f.err
}

func (f fakeAKS) UserKubeconfig(context.Context, model.ID) ([]byte, error) {
	return fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %q}}],
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: not-installed}}}]}`, f.server, base64.StdEncoding.EncodeToString(f.ca)), nil
}

func (fakeAKS) ClusterToken(context.Context) (string, error) { return "entra-token", nil }
func (fakeAKS) RejectClusterToken(string) string             { return "run `az login`" }

func TestTheEntraTokenGoesOnlyToTheClustersOwnServer(t *testing.T) {
	var strays, signed atomic.Int32
	other := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	own := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer entra-token" {
			signed.Add(1)
		}
		switch {
		case strings.HasSuffix(r.URL.Path, "/moved"):
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case strings.HasSuffix(r.URL.Path, "/refused"):
			w.WriteHeader(http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"kind": "Node", "apiVersion": "v1", "metadata": {"name": "a"}}`)
		}
	}))
	defer own.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate().Raw})
	good := fakeAKS{server: own.URL, ca: ca}

	for name, c := range map[string]struct {
		aks           fakeAKS
		planned, node string
		class         model.FaultClass
		says          string
		signed        int32
	}{
		"its own":         {good, own.URL, "a", "", "", 1},
		"a redirect":      {good, own.URL, "moved", model.FaultUnreachable, "307", 1},
		"a refused token": {good, own.URL, "refused", model.FaultLogin, "az login", 1},
		"another name":    {fakeAKS{server: strings.Replace(other.URL, "127.0.0.1", "localhost", 1), ca: ca}, own.URL, "a", model.FaultUnreachable, "own names", 0},
		"plain HTTP":      {fakeAKS{server: strings.Replace(own.URL, "https", "http", 1), ca: ca}, own.URL, "a", model.FaultUnreachable, "not https", 0},
		"no CA":           {fakeAKS{server: own.URL}, own.URL, "a", model.FaultUnreachable, "cannot be used", 0},
		"made anew":       {good, "https://localhost", "a", model.FaultUnreachable, "another cluster", 0},
		"Azure's 404":     {fakeAKS{err: &model.Fault{Class: model.FaultNotFound, Message: "gone"}}, own.URL, "a", model.FaultUnreachable, "gone", 0},
	} {
		t.Run(name, func(t *testing.T) {
			signed.Store(0)
			cluster, err := ConnectDirect(model.ClusterRef{Context: "aks:c", Server: c.planned}, c.aks, func() bool { return false }, Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer cluster.Close()
			_, err = cluster.ReadNode(t.Context(), c.node)
			if (err == nil) != (c.class == "") || err != nil && (model.ClassOf(err) != c.class || !strings.Contains(err.Error(), c.says)) {
				t.Errorf("got %v (%s), want %q (%s)", err, model.ClassOf(err), c.says, c.class)
			}
			if signed.Load() != c.signed || strays.Load() > 0 {
				t.Errorf("the token went to the cluster %d times, and %d requests went elsewhere", signed.Load(), strays.Load())
			}
		})
	}
}
