package kube_test

import (
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/ops"
)

var _ ops.Cluster = (*kube.Cluster)(nil)
