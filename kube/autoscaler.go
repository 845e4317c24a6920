package kube

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

const (
	annotationLastUpdated = "cluster-autoscaler.kubernetes.io/last-updated"
	textStatusHeading     = "Cluster-autoscaler status at "
)

var autoscalerStatus = watch.Collection[corev1.ConfigMap]{
	Path: namespaced(coreAPI, metav1.NamespaceSystem, "configmaps"), FieldSelector: "metadata.name=cluster-autoscaler-status",
}

// FollowAutoscaler watches the cluster autoscaler's status until Close. Further calls do nothing.
func (c *Cluster) FollowAutoscaler() { c.feeds.Hold(c.feeds.autoscaler) }

func (c *Cluster) autoscalerReflector() watch.ListWatcher {
	return wholeReflector(autoscalerStatus, trimAutoscalerStatus, func(found []*model.AutoscalerStatus) {
		var status *model.AutoscalerStatus
		if len(found) > 0 {
			status = found[0]
		}
		c.sink.SetAutoscaler(c.context, status)
	})
}

func trimAutoscalerStatus(object *corev1.ConfigMap) *model.AutoscalerStatus {
	parse, text := parseYAMLStatus, strings.TrimSpace(object.Data["status"])
	if strings.HasPrefix(text, textStatusHeading) {
		parse = parseTextStatus
	}
	status := parse(text)
	if updated := autoscalerTime(object.Annotations[annotationLastUpdated]); !updated.IsZero() {
		status.Updated = updated
	}
	return status
}

// autoscalerTime reads RFC 3339, or a time as Go prints it. Anything else is zero.
func autoscalerTime(text string) time.Time {
	text, _, _ = strings.Cut(strings.TrimSpace(text), " m=") // the monotonic clock
	moment, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", text)
	if err != nil {
		moment, _ = time.Parse(time.RFC3339, text)
	}
	return moment.UTC()
}

func wholeNumber(text string) model.Maybe[int] {
	number, err := strconv.Atoi(text)
	return model.KnownIf(number, err == nil)
}

// parseYAMLStatus reads the format of autoscalers from 1.30 on.
func parseYAMLStatus(text string) *model.AutoscalerStatus {
	var document struct {
		Time   string `yaml:"time"`
		Status string `yaml:"autoscalerStatus"`
		Groups []struct {
			Name   string `yaml:"name"`
			Health struct {
				Target string `yaml:"cloudProviderTarget"`
				Max    string `yaml:"maxSize"`
			} `yaml:"health"`
			ScaleUp struct {
				Status  string `yaml:"status"`
				Since   string `yaml:"lastTransitionTime"`
				Backoff struct {
					Code    string `yaml:"errorCode"`
					Message string `yaml:"errorMessage"`
				} `yaml:"backoffInfo"`
			} `yaml:"scaleUp"`
		} `yaml:"nodeGroups"`
	}
	// The decoder goes on past a value of another type, so that costs only itself.
	_ = yaml.Unmarshal([]byte(text), &document)
	status := &model.AutoscalerStatus{Updated: autoscalerTime(document.Time), Unreadable: document.Status == "" && len(document.Groups) == 0}
	for _, g := range document.Groups {
		status.Groups = append(status.Groups, model.NodeGroup{
			Name: g.Name, Target: wholeNumber(g.Health.Target), Max: wholeNumber(g.Health.Max), ScaleUp: g.ScaleUp.Status,
			Since: autoscalerTime(g.ScaleUp.Since), ErrorCode: g.ScaleUp.Backoff.Code, ErrorMessage: g.ScaleUp.Backoff.Message,
		})
	}
	return status
}

var statusCount = regexp.MustCompile(`(\w+)=(\d+)`)

// parseTextStatus reads the format of autoscalers up to 1.29.
func parseTextStatus(text string) *model.AutoscalerStatus {
	heading, _, _ := strings.Cut(strings.TrimPrefix(text, textStatusHeading), "\n")
	status := &model.AutoscalerStatus{Updated: autoscalerTime(strings.TrimRight(heading, ": \r"))}
	_, groups, _ := strings.Cut(text, "NodeGroups:")
	group, section := &model.NodeGroup{}, ""
	for line := range strings.Lines(groups) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value = strings.TrimSpace(value)
		switch key {
		case "Name":
			status.Groups = append(status.Groups, model.NodeGroup{Name: value})
			group = &status.Groups[len(status.Groups)-1]
		case "Health":
			counts := map[string]string{}
			for _, pair := range statusCount.FindAllStringSubmatch(value, -1) {
				counts[pair[1]] = pair[2]
			}
			group.Target, group.Max = wholeNumber(counts["cloudProviderTarget"]), wholeNumber(counts["maxSize"])
		case "ScaleUp":
			group.ScaleUp, _, _ = strings.Cut(value, " ")
		case "LastTransitionTime":
			if section == "ScaleUp" {
				group.Since = autoscalerTime(value)
			}
		}
		if !strings.HasPrefix(key, "Last") {
			section = key
		}
	}
	return status
}
