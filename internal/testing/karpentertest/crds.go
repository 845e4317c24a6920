// Package karpentertest installs Karpenter's own CRDs in a test's control plane, and has the tests that need them.
// They are read from its Go module, which is downloaded and never imported.
package karpentertest

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// The Makefile builds the controller from the same version, which it reads here.
const module = "sigs.k8s.io/karpenter@v1.14.0"

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// InstallCRDs creates the CRDs of Karpenter and of its kwok provider, and returns once they are served.
func InstallCRDs(t testing.TB, config *rest.Config) {
	t.Helper()
	dir, client := download(t), dynamic.NewForConfigOrDie(config)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "apis", "crds", "karpenter.*.yaml")) // the pattern is well formed
	if len(files) == 0 {
		t.Fatalf("%s has no CRDs", dir)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		crd := Create(t, client.Resource(definitions), string(text))
		var served struct {
			Spec struct {
				Group    string
				Names    struct{ Plural string }
				Versions []struct{ Name string }
			}
		}
		if err := yaml.Unmarshal(text, &served); err != nil {
			t.Fatal(err)
		}
		resource := client.Resource(schema.GroupVersionResource{Group: served.Spec.Group, Version: served.Spec.Versions[0].Name, Resource: served.Spec.Names.Plural})
		err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := resource.List(ctx, metav1.ListOptions{})
			return err == nil, nil
		})
		if err != nil {
			t.Fatalf("%s is not served: %v", crd.GetName(), err)
		}
	}
}

// Create makes an object from YAML. An unknown field is an error.
func Create(t testing.TB, resource dynamic.ResourceInterface, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	err := yaml.Unmarshal([]byte(text), object)
	if err == nil {
		object, err = resource.Create(t.Context(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	}
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func download(t testing.TB) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	command.Dir = t.TempDir() // outside our module, whose go.sum must not change
	out, err := command.Output()
	var downloaded struct{ Dir string }
	if err != nil || json.Unmarshal(out, &downloaded) != nil {
		t.Fatalf("downloading %s: %v\n%s", module, err, out)
	}
	return downloaded.Dir
}
