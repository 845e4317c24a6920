package kube_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/kube"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKubeconfigFilesAreMerged(t *testing.T) {
	first := writeFile(t, "first", fmt.Sprintf(labConfig, "https://127.0.0.1:1", "{exec: {command: kubelogin}}"))
	second := writeFile(t, "second", "contexts: [{name: edge, context: {cluster: lab}}]")
	t.Setenv("KUBECONFIG", strings.Join([]string{first, filepath.Join(t.TempDir(), "absent"), second}, string(filepath.ListSeparator)))
	config := must(kube.LoadConfig(""))
	equal(t, "current", config.Current(), "lab")
	equal(t, "contexts", fmt.Sprint(config.Contexts()), "[{edge https://127.0.0.1:1 } {lab https://127.0.0.1:1 kubelogin}]")
}

func TestBadKubeconfigsNameTheirCause(t *testing.T) {
	for want, path := range map[string]string{
		"absent does not exist":           filepath.Join(t.TempDir(), "absent"),
		"line 2":                          writeFile(t, "torn", "contexts:\n- name: [lab"),
		"not a YAML mapping":              writeFile(t, "prose", "hello"),
		`has no context "lab"`:            writeFile(t, "empty", ""),
		`cluster "missing" has no server`: writeFile(t, "dangling", "contexts: [{name: lab, context: {cluster: missing}}]"),
		"no-such.crt":                     writeFile(t, "certs", fmt.Sprintf(labConfig, "https://127.0.0.1:1", "{client-certificate: no-such.crt, client-key: no-such.key}")),
	} {
		config, err := kube.LoadConfig(path)
		if err == nil {
			_, err = config.Connect("lab", kube.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "; ") {
			t.Errorf("got %v, want %q and a remedy", err, want)
		}
	}
}
