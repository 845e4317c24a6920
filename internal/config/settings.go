package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleettui/fleettui/internal/yamlfile"
)

var (
	guid          = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	tenantName    = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.-]*$`)
	amount        = regexp.MustCompile(`^(\d{1,6}|(100|\d{1,2})%)$`)
	columnName    = regexp.MustCompile(`^(label|tag):\S.*$`)
	conditionName = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
)

// IsGUID reports whether text has the form of a subscription's or a client's ID.
func IsGUID(text string) bool { return guid.MatchString(text) }

func (c checker) settings(config *Config) {
	c.azure(&config.Azure)
	c.prices(&config.Prices)
	c.runner(&config.Runner)
	config.Kubeconfig = c.path(config.Kubeconfig)
	if strings.ContainsAny(config.Theme, `./\`) {
		config.Theme = c.path(config.Theme)
	}
	if len(validation.IsDNS1123Label(config.Namespace)) > 0 {
		c.Refuse("namespace", "%s is not a namespace; use lower-case letters, digits and dashes", yamlfile.Quote(config.Namespace))
	}
	config.Columns = each(c, "columns", config.Columns, func(path, value string) string {
		return c.shaped(path, value, columnName, "a column; write label:KEY or tag:NAME")
	})

	repair := &config.Repair
	repair.MaxUnhealthy = c.shaped("repair.maxUnhealthy", repair.MaxUnhealthy, amount, "a number or a percentage, such as 3 or 20%")
	repair.Conditions = each(c, "repair.conditions", repair.Conditions, func(path, value string) string {
		return c.shaped(path, value, conditionName, "the type of a Node condition, such as DiskPressure")
	})
	if repair.UnhealthyFor != nil {
		c.atLeast("repair.unhealthyFor", *repair.UnhealthyFor, 0)
	}
	if repair.AKSGrace != nil {
		c.atLeast("repair.aksGrace", *repair.AKSGrace, 0)
	}
	c.atLeast("jobs.keepFor", config.Jobs.KeepFor, time.Hour)
	c.within("jobs.keep", config.Jobs.Keep, 0, 100_000)
}

func (c checker) azure(azure *Azure) {
	azure.Cloud = c.choice("azure.cloud", azure.Cloud, "public", "usgovernment", "china")
	azure.Credential = c.choice("azure.credential", azure.Credential, "default", "cli", "environment", "workload-identity", "managed-identity", "none")
	azure.Tenant = c.shaped("azure.tenant", azure.Tenant, tenantName, "a tenant's ID or domain name")
	azure.ClientID = c.shaped("azure.clientId", azure.ClientID, guid, "a client ID, which is a GUID")
	azure.Subscriptions = each(c, "azure.subscriptions", azure.Subscriptions, func(path, value string) string {
		return strings.ToLower(c.shaped(path, value, guid, "a subscription ID; `az account list -o table` shows them"))
	})
	c.atLeast("azure.pollInterval", azure.PollInterval, 100*time.Millisecond)

	azure.Endpoint = strings.TrimSuffix(strings.TrimSpace(azure.Endpoint), "/")
	endpoint, err := url.Parse(azure.Endpoint)
	loopback := err == nil && onLoopback(endpoint)
	switch {
	case azure.Endpoint == "":
	case err != nil || !plainURL(endpoint):
		c.Refuse("azure.endpoint", "this is not a plain URL; write it as https://HOST, with no user, query or fragment")
	case endpoint.Scheme == "http" && !loopback:
		c.Refuse("azure.endpoint", "tokens would cross the network in the clear; use https, or an address on loopback")
	}
	if azure.Credential == "none" && !loopback {
		c.Refuse("azure.credential", "none is only for an azure.endpoint on loopback, such as the simulator's; remove it to sign in")
	}
	if azure.ClientID != "" && slices.Contains([]string{"cli", "environment", "none"}, azure.Credential) {
		c.Refuse("azure.clientId", "the %s credential takes no client ID; remove it, or use managed-identity or workload-identity", azure.Credential)
	}
}
