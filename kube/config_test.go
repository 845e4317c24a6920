package kube_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKubeconfigFilesAreMerged(t *testing.T) {
	first := writeFile(t, t.TempDir(), "first", fmt.Sprintf(labConfig, "https://127.0.0.1:1", "{exec: {command: kubelogin}}"))
	second := writeFile(t, t.TempDir(), "second", "contexts: [{name: edge, context: {cluster: lab}}]")
	t.Setenv("KUBECONFIG", strings.Join([]string{first, filepath.Join(t.TempDir(), "absent"), second}, string(filepath.ListSeparator)))
	config := must(kube.LoadConfig(""))
	equal(t, "contexts", fmt.Sprint(config.Contexts()), `[{edge https://127.0.0.1:1 "lab" ""  false false} {lab https://127.0.0.1:1 "lab" "lab" kubelogin true false}]`)
}

func TestBadKubeconfigsNameTheirCause(t *testing.T) {
	for want, path := range map[string]string{
		"absent does not exist":           filepath.Join(t.TempDir(), "absent"),
		"line 2":                          writeFile(t, t.TempDir(), "torn", "contexts:\n- name: [lab"),
		"not a YAML mapping":              writeFile(t, t.TempDir(), "prose", "hello"),
		`has no context "lab"`:            writeFile(t, t.TempDir(), "empty", ""),
		`cluster "missing" has no server`: writeFile(t, t.TempDir(), "dangling", "contexts: [{name: lab, context: {cluster: missing}}]"),
		"no-such.crt":                     writeFile(t, t.TempDir(), "certs", fmt.Sprintf(labConfig, "https://127.0.0.1:1", "{client-certificate: no-such.crt, client-key: no-such.key}")),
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

func TestKubeconfigErrorsQuoteNoSecret(t *testing.T) {
	for want, text := range map[string]string{
		`the name "lab" is used twice`: "users: [{name: lab, user: {token: hunter2}}, {name: lab, user: {password: hunter2}}]",
		"proxy-url": `
contexts: [{name: lab, context: {cluster: lab}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:1", proxy-url: "socks4://me:hunter2@127.0.0.1:1"}}]`,
	} {
		config, err := kube.LoadConfig(writeFile(t, t.TempDir(), "config", text))
		if err == nil {
			_, err = config.Connect("lab", kube.Options{})
		}
		expectFault(t, err, model.FaultInvalid, want)
	}
}

func TestAKeyThatIsNoKeyIsRefusedAtOnce(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "junk", "junk")
	path := writeFile(t, dir, "config", fmt.Sprintf(labConfig, "https://127.0.0.1:1", "{client-certificate: junk, client-key: junk}"))
	expectFault(t, errorOf(must(kube.LoadConfig(path)).Connect("lab", kube.Options{})), model.FaultInvalid, "PEM")
}
