package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

const labKubeconfig = `
current-context: lab
contexts: [{name: lab, context: {cluster: lab}}]
clusters: [{name: lab, cluster: {server: %q}}]
`

func TestBadInputExitsWithTwoAndNamesTheRemedy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) }))
	defer server.Close()
	configHome := t.TempDir()
	if err := errors.Join(
		os.Mkdir(filepath.Join(configHome, "fleettui"), 0o700),
		os.WriteFile(filepath.Join(configHome, "fleettui", "config.yaml"), fmt.Appendf(nil, "azure: {endpoint: %q, credential: none}", server.URL), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	absent := filepath.Join(t.TempDir(), "absent.yaml")
	files := strings.NewReplacer(
		"ABSENT", absent,
		"TORN", writeFile(t, "torn.yaml", "azure:\n  cloud: [public"),
		"MISSPELT", writeFile(t, "misspelt.yaml", "azure: {}\nclustres: []"),
		"KEYS", writeFile(t, "keys.yaml", "keys: {drian: [r]}"),
		"HASH", writeFile(t, "hash.yaml", "styles:\n  good: \"bold\" #00ff00 was too loud\n  accent: bold #ff9e64"),
		"KUBE", writeFile(t, "kubeconfig", fmt.Sprintf(labKubeconfig, server.URL)),
		"DIR", t.TempDir(),
	)
	for line, texts := range map[string][]string{
		"get machines --no-azure --config ABSENT":                   {"absent.yaml does not exist", "config init"},
		"get machines --no-azure --config TORN":                     {"torn.yaml:"},
		"get jobs --no-azure --config MISSPELT":                     {"misspelt.yaml: line 2", `"clusters"`},
		"config check MISSPELT":                                     {"misspelt.yaml: line 2", `"clusters"`},
		"config check --config KEYS":                                {"drian", "drain"},
		"config check ABSENT":                                       {"does not exist"},
		"get machines --no-azure --kubeconfig ABSENT":               {"absent.yaml does not exist", "get-credentials"},
		"get machines --no-azure --kubeconfig TORN":                 {"torn.yaml", "line 2", "--kubeconfig"},
		"get machines --no-azure":                                   {"no kubeconfig context", "--demo"},
		"get machines --no-azure --kubeconfig KUBE --context lap":   {`did you mean "lab"`},
		"sim serve --scenario ABSENT --dir DIR --kubeconfig KUBE":   {"absent.yaml"},
		"sim serve --scenario MISSPELT --dir DIR --kubeconfig KUBE": {"misspelt.yaml: line 2", `"clusters"`},
		"sim serve --dir DIR --kubeconfig KUBE":                     {"--scenario"},
		"--no-azure --kubeconfig KUBE":                              {"needs a terminal", "fleettui get machines"},
		"--no-azure --theme drak":                                   {"drak", "dark"},
		"--no-azure --theme HASH":                                   {"fleettui: " + files.Replace("HASH") + ": line 3: styles.accent", "#ff9e64", "quotes"},
		"--demo --config TORN get machines":                         {"--demo", "--config"},
		"drian n1":                                                  {`unknown command "drian"`, "drain"},
		"job resme x":                                               {`did you mean "resume"`},
		"job":                                                       {"takes one of", "cancel"},
		"job show nothing --no-azure":                               {`no job "nothing"`, "get jobs"},
		"job skip x":                                                {"needs MACHINE"},
		"completion zshh":                                           {`did you mean "zsh"`},
		"get machnes":                                               {`did you mean "machines"`},
		"get machines -o xml":                                       {"xml", "json"},
		"get machines --no-azure --filter phse=Running":             {"phse", "phase"},
		"get machines --no-azure --sort nme":                        {"nme", "name"},
		"get machines --no-azure --subscription prod":               {"not a subscription ID"},
		"get jobs --subscription 11111111222233334444555555555555":  {"not a subscription ID"},
		"get jobs --no-azure --theme drak":                          {"drak", "dark"},
		"get jobs --no-azure --state-dir KUBE":                      {"is a file", "--state-dir"},
		"drain":                                                     {"needs MACHINE", "fleettui drain --help"},
		"drain n1 --timeout 5":                                      {"--timeout", "such as 90s"},
		"drain n1 --max-surge 1":                                    {"unknown flag: --max-surge"},
		"create apps":                                               {"needs --count"},
		"create apps --count 0":                                     {"at least 1"},
		"create apps gpu --count 1":                                 {`the argument "gpu"`},
		"scale apps --to -1":                                        {"at least 0"},
		"sweep --max-delete 0":                                      {"at least 1"},
		"sweep --only=":                                             {"--only", "empty"},
	} {
		t.Run(line, func(t *testing.T) {
			args := strings.Fields(line)
			for i := range args {
				args[i] = files.Replace(args[i])
			}
			command := rig.Command(t, args...)
			command.Env = append(command.Env, "PATH=", "XDG_CONFIG_HOME="+configHome)
			if o := rig.Launch(t, command)().Exits(exitUsage, texts...); o.Stdout != "" || strings.Count(o.Stderr, "fleettui: ") != 1 {
				t.Errorf("want one message, on stderr; stdout %q, stderr %q", o.Stdout, o.Stderr)
			}
		})
	}
}

func TestUnknownNamesExitWithTwo(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		machine := r.Machines("prod/apps")[0]
		fleettui(t, r, "drain", machine+"x", "--yes").Exits(exitUsage, "did you mean", machine)
		fleettui(t, r, "create", "prod/aps", "--count=1", "--yes").Exits(exitUsage, `did you mean "prod/apps"`)
		fleettui(t, r, "create", "apps", "--count=1", "--yes").Exits(exitUsage, "edge/apps, prod/apps")
		fleettui(t, r, "get", "pools", "--cluster", "prd").Exits(exitUsage, `did you mean "prod"`)
		fleettui(t, r, "cordon", machine, "--context", "edge", "--yes").Exits(exitUsage, "no machine named")
		fleettui(t, r, "drain", "\x1b]0;title\a", "--yes").Exits(exitUsage, `\x1b`)
		wantNoWrites(t, r)
	})
}

func TestNoLoginIsSaidOnce(t *testing.T) {
	arm := httptest.NewServer(http.NotFoundHandler())
	defer arm.Close()
	config := writeFile(t, "config.yaml", fmt.Sprintf("azure: {endpoint: %q}", arm.URL))
	az := writeFile(t, "az", "#!/bin/sh\necho \"ERROR: Please run 'az login' to setup account.\" >&2\nexit 1\n")
	for want, path := range map[string]string{"run `az login`": filepath.Dir(az), "the Azure CLI is not installed": t.TempDir()} {
		t.Setenv("PATH", path)
		if o := fleettui(t, nil, "get", "machines", "--config", config).Exits(exitFailed, want); strings.Count(o.Stderr, want) != 1 {
			t.Errorf("stderr = %s", o.Stderr)
		}
		fleettui(t, nil, "create", "apps", "--count=1", "--yes", "--config", config).Exits(exitRefused, want)
		fleettui(t, nil, "doctor", "--config", config).Exits(exitFailed, "failure  Azure login", want)
	}
}

func TestDemoLeavesNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("KUBECONFIG", writeFile(t, "torn", "contexts: ["))
	fleettui(t, nil, "--demo", "get", "clusters").Exits(exitDone, "NAME")
	for _, folder := range []string{temp, os.Getenv("XDG_STATE_HOME")} {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("%s holds %v", folder, left)
		}
	}
}
