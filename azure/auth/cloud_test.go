package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
)

func TestTheCloudFollowsTheAzureCLI(t *testing.T) {
	const government = "[defaults]\nname = AzureChinaCloud\n\n[cloud]\n# name = AzureCloud\nname = AzureUSGovernment\n"
	for _, c := range []struct {
		name, file, variable string
		cloud, credential    string
		want                 string
	}{
		{name: "no setting", want: "public"},
		{name: "the file", file: government, want: "usgovernment"},
		{name: "a file from Windows", file: "\ufeff[cloud]\r\nName: azurechinacloud\r\n", want: "china"},
		{name: "another section", file: "[cloud]\n[core]\nname = AzureChinaCloud\n", want: "public"},
		{name: "a cloud of the user's own", file: "[cloud]\nname = Stack\n", want: "public"},
		{name: "the variable", file: government, variable: "AzureChinaCloud", want: "china"},
		{name: "our config", file: government, cloud: "public", want: "public"},
		{name: "another login", file: government, credential: "workload-identity", want: "public"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("AZURE_CONFIG_DIR", dir)
			t.Setenv("AZURE_CLOUD_NAME", c.variable)
			t.Setenv("AZURE_CLIENT_ID", "")
			if err := os.WriteFile(filepath.Join(dir, "config"), []byte(c.file), 0o600); err != nil {
				t.Fatal(err)
			}
			azuretest.Equal(t, "cloud", ActiveCloud(c.cloud, c.credential), c.want)
		})
	}
}

func TestTheLoginCommandSelectsASovereignCloud(t *testing.T) {
	azuretest.Equal(t, "remedy", cliLogin(t, "China", "").remedy, "run `az cloud set --name AzureChinaCloud && az login`")
}

func TestEachCloudHasItsAudience(t *testing.T) {
	for name, domain := range map[string]string{"": "azure.com", "usgovernment": "usgovcloudapi.net", "China": "chinacloudapi.cn"} {
		audience := strings.Replace(domain, "azure.com", "windows.net", 1)
		azuretest.Equal(t, "scope", cliLogin(t, name, "").scope, "https://management.core."+audience+"//.default")
	}
}
