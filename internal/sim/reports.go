package sim

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// seedNodeReports gives the cluster's Nodes the scenario's conditions and events.
func (c *cluster) seedNodeReports(ctx context.Context, scn scenario.Scenario) (err error) {
	for _, row := range scn.Conditions {
		if cluster, node := c.cloud.SeededNode(row.Pool, row.Machine); cluster == c.spec.Name {
			err = errors.Join(err, c.kubelet.SetCondition(ctx, node, corev1.NodeCondition{
				Type: corev1.NodeConditionType(row.Type), Status: corev1.ConditionTrue, Reason: row.Reason,
				Message: strings.ReplaceAll(row.Message, "{time}", time.Now().Add(row.In).UTC().Format(http.TimeFormat)),
			}))
		}
	}
	for _, row := range scn.Events {
		if cluster, node := c.cloud.SeededNode(row.Pool, row.Machine); cluster == c.spec.Name {
			err = errors.Join(err, c.kubelet.Event(ctx, node, row.Reason, row.Message))
		}
	}
	return err
}
