package kube

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAPodWithNoKubeconfigUsesItsServiceAccount(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer of-the-pod" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	load := func(path, variable string) *Config {
		t.Setenv("KUBECONFIG", variable)
		config, err := LoadConfig(path)
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	pod := &rest.Config{Host: server.URL, BearerTokenFile: file("of-the-pod"), TLSClientConfig: rest.TLSClientConfig{CAFile: file(string(authority))}}
	inClusterConfig = func() (*rest.Config, error) { return pod, nil }
	defer func() { inClusterConfig = rest.InClusterConfig }()

	absent := filepath.Join(t.TempDir(), "absent")
	config := load("", absent)
	contexts := config.Contexts()
	if len(contexts) != 1 || !contexts[0].Current {
		t.Fatalf("contexts = %v, want one that is current", contexts)
	}
	cluster, err := config.Connect(contexts[0].Name, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	if err := cluster.Ping(t.Context()); err != nil {
		t.Error(err)
	}
	if contexts := load(file(""), absent).Contexts(); len(contexts) != 0 {
		t.Errorf("an empty file that was named has %v", contexts)
	}
	if contexts := load("", file("contexts: [{name: lab, context: {cluster: lab}}]")).Contexts(); len(contexts) != 1 {
		t.Errorf("a kubeconfig of one context has %v", contexts)
	}
}
