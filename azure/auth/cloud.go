package auth

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
)

// PublicCloud names the default cloud.
const PublicCloud = "public"

// Cloud is one of Azure's clouds.
type Cloud struct {
	Name    string // in our config
	cliName string // in the Azure CLI's
	Config  cloud.Configuration
}

// clouds is a function, since the SDK completes these configurations in an init.
func clouds() []Cloud {
	return []Cloud{
		{PublicCloud, "AzureCloud", cloud.AzurePublic},
		{"usgovernment", "AzureUSGovernment", cloud.AzureGovernment},
		{"china", "AzureChinaCloud", cloud.AzureChina},
	}
}

// CloudNamed finds a cloud by its name in config, in any case.
func CloudNamed(name string) (Cloud, error) {
	for _, known := range clouds() {
		if strings.EqualFold(cmp.Or(name, PublicCloud), known.Name) {
			return known, nil
		}
	}
	return Cloud{}, fmt.Errorf("azure.cloud %q is not known; use public, usgovernment or china", name)
}

// ActiveCloud is the name given, if any. Otherwise it is the cloud that the Azure
// CLI is set to where the credential is the CLI's, and the public cloud elsewhere.
func ActiveCloud(name, credential string) string {
	if name != "" || credentialName(credential) != "cli" {
		return cmp.Or(name, PublicCloud)
	}
	active := cmp.Or(os.Getenv("AZURE_CLOUD_NAME"), cliSetting("cloud", "name"))
	for _, known := range clouds() {
		if strings.EqualFold(active, known.cliName) {
			return known.Name
		}
	}
	return PublicCloud
}

// cliSetting reads one value from the Azure CLI's INI file, since running az takes a second. It is "" if there is none.
func cliSetting(section, key string) string {
	dir := os.Getenv("AZURE_CONFIG_DIR")
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(home, ".azure")
	}
	text, _ := os.ReadFile(filepath.Join(dir, "config")) // a file that is missing sets nothing
	inSection := false
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			inSection = line == "["+section+"]"
		} else if at := strings.IndexAny(line, "=:"); inSection && at >= 0 && strings.EqualFold(strings.TrimSpace(line[:at]), key) {
			return strings.TrimSpace(line[at+1:])
		}
	}
	return ""
}
