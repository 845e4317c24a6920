package azure

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
)

const publicCloud = "public"

// knownCloud is one of Azure's clouds.
type knownCloud struct {
	name    string // in our config
	cliName string // in the Azure CLI's
	config  cloud.Configuration
}

// knownClouds is a function, since the SDK completes these configurations in an init.
func knownClouds() []knownCloud {
	return []knownCloud{
		{publicCloud, "AzureCloud", cloud.AzurePublic},
		{"usgovernment", "AzureUSGovernment", cloud.AzureGovernment},
		{"china", "AzureChinaCloud", cloud.AzureChina},
	}
}

func cloudNamed(name string) (knownCloud, error) {
	for _, known := range knownClouds() {
		if strings.EqualFold(cmp.Or(name, publicCloud), known.name) {
			return known, nil
		}
	}
	return knownCloud{}, fmt.Errorf("azure.cloud %q is not known; use public, usgovernment or china", name)
}

// ActiveCloud is the cloud that the options name. Where they name none and the
// login is the Azure CLI's, it is the one that the CLI is set to. Otherwise it is public.
func ActiveCloud(options Options) string {
	if options.Cloud != "" || credentialName(options) != "cli" {
		return cmp.Or(options.Cloud, publicCloud)
	}
	active := cmp.Or(os.Getenv("AZURE_CLOUD_NAME"), cliSetting("cloud", "name"))
	for _, known := range knownClouds() {
		if strings.EqualFold(active, known.cliName) {
			return known.name
		}
	}
	return publicCloud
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
