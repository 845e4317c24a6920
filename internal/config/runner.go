package config

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
)

// Runner says how --in-cluster runs a job as a Kubernetes Job.
type Runner struct {
	// The image, as `make image` builds it. --runner-image overrides it.
	Image string `yaml:"image"`
	// The namespace of the Job and its service account.
	Namespace string `yaml:"namespace" jsonschema:"default=fleettui"`
	// The service account, which has the workload identity.
	ServiceAccount string `yaml:"serviceAccount" jsonschema:"default=fleettui-runner"`
	// Run the pod on its node's network, where the pod network cannot reach Azure or the API server.
	HostNetwork bool `yaml:"hostNetwork"`
}

var imageReference = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]|:\d+/|/)*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)

// IsImage reports whether text has the form of a container image's reference.
func IsImage(text string) bool { return imageReference.MatchString(text) }

func (c checker) runner(runner *Runner) {
	runner.Image = c.shaped("runner.image", runner.Image, imageReference, "an image, such as example.azurecr.io/fleettui:1.0")
	if len(validation.IsDNS1123Label(runner.Namespace)) > 0 {
		c.Refuse("runner.namespace", "%s is not a namespace; use lower-case letters, digits and dashes", yamlfile.Quote(runner.Namespace))
	}
	if len(validation.IsDNS1123Subdomain(runner.ServiceAccount)) > 0 {
		c.Refuse("runner.serviceAccount", "%s is not a service account's name; use lower-case letters, digits and dashes", yamlfile.Quote(runner.ServiceAccount))
	}
}

// ForRunner is the config of a job's pod, from parts that were checked on the machine that planned the job.
func ForRunner(azure Azure, namespace string, clusters []model.ClusterSpec) *Config {
	config := Default()
	config.Azure, config.Namespace, config.specs = azure, namespace, clusters
	return config
}
