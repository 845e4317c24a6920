package kube

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

// Version is the API server's own, such as 1.33.5.
func (c *Cluster) Version(ctx context.Context) (string, error) {
	body, err := c.api.Open(ctx, apiclient.Request{Method: http.MethodGet, Path: "/version"})
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	var info version.Info
	if err := json.NewDecoder(body).Decode(&info); err != nil {
		return "", c.api.DecodeFault(ctx, err)
	}
	return model.Clean(strings.TrimPrefix(info.GitVersion, "v")), nil
}

const deprecatedGauge = "apiserver_requested_deprecated_apis{"

var metricLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)

// DeprecatedAPIs lists those that the one API server which answers has been asked for since it started.
func (c *Cluster) DeprecatedAPIs(ctx context.Context) ([]model.DeprecatedAPI, error) {
	body, err := c.api.Open(ctx, apiclient.Request{Method: http.MethodGet, Path: "/metrics"})
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var apis []model.DeprecatedAPI
	lines := bufio.NewScanner(body) // the page has megabytes of other metrics
	for lines.Scan() {
		if line := lines.Text(); strings.HasPrefix(line, deprecatedGauge) && !strings.HasSuffix(line, " 0") {
			labels := map[string]string{}
			for _, match := range metricLabel.FindAllStringSubmatch(line, -1) {
				labels[match[1]] = model.Clean(match[2])
			}
			api := model.DeprecatedAPI{Name: strings.TrimSuffix(labels["resource"]+"."+labels["version"]+"."+labels["group"], "."), RemovedIn: labels["removed_release"]}
			if !slices.Contains(apis, api) {
				apis = append(apis, api)
			}
		}
	}
	return apis, c.api.DecodeFault(ctx, lines.Err())
}
