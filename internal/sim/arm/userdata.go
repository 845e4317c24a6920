package arm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const maxInflatedUserData = 1 << 20

// kubeletSettings is what a machine registers with.
type kubeletSettings struct {
	version    string
	labels     map[string]string
	taints     []string
	maxPods    int
	needsToken bool
	token      string
}

var (
	bootstrapToken = regexp.MustCompile(`(?:^|[^a-z0-9])([a-z0-9]{6}\.[a-z0-9]{16})(?:$|[^a-z0-9])`)
	labelsFlag     = kubeletFlag("node-labels")
	taintsFlag     = kubeletFlag("register-with-taints")
	maxPodsFlag    = kubeletFlag("max-pods")
	versionSetting = regexp.MustCompile(`(?i)kubernetes[-_]?version["']?[ \t]*[:=][ \t]*["']?v?(\d+\.\d+(?:\.\d+)?)`)
)

// kubeletFlag matches --name=value, name: value, and kubeadm's form with the value under a key of its own.
func kubeletFlag(name string) *regexp.Regexp {
	return regexp.MustCompile(name + `["']?(?:=|:[ \t]*|,?\s+value:[ \t]*)["']?([^\s"'\\}]*)`)
}

// readUserData lays what a VM's cloud-init says over the given settings.
func readUserData(p vmProfile, settings kubeletSettings) kubeletSettings {
	text := inflate(p.UserData) + "\n" + inflate(p.OSProfile.CustomData)
	value := func(pattern *regexp.Regexp) string {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if match[1] != "" {
				return match[1]
			}
		}
		return ""
	}
	list := func(pattern *regexp.Regexp) []string {
		return strings.FieldsFunc(value(pattern), func(r rune) bool { return r == ',' })
	}

	settings.token = value(bootstrapToken)
	settings.labels = merged(settings.labels)
	for _, pair := range list(labelsFlag) {
		key, label, _ := strings.Cut(pair, "=")
		settings.labels[key] = label
	}
	if taints := list(taintsFlag); len(taints) > 0 {
		settings.taints = taints
	}
	if pods, err := strconv.Atoi(value(maxPodsFlag)); err == nil {
		settings.maxPods = pods
	}
	if version := value(versionSetting); version != "" {
		settings.version = WithPatch(version)
	}
	return settings
}

// inflate decodes user data. Like cloud-init, it makes what it can of damaged input.
func inflate(encoded string) string {
	data, _ := base64.StdEncoding.DecodeString(encoded)
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(zipped, maxInflatedUserData))
	}
	return string(data)
}
