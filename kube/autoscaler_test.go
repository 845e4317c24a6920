package kube

import (
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/model"
)

func TestBothFormatsOfTheAutoscalersStatus(t *testing.T) {
	written, since := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), time.Date(2026, 3, 4, 5, 0, 0, 0, time.UTC)
	apps := model.NodeGroup{Name: "aks-apps-1-vmss", Target: model.Known(3), Max: model.Known(9), ScaleUp: model.ScaleUpBackoff, Since: since}
	withError := apps
	withError.ErrorCode, withError.ErrorMessage = "OutOfResource", "Code=SubnetIsFull: no room"
	for name, c := range map[string]struct {
		text string
		want model.AutoscalerStatus
	}{
		"YAML, with a group in another shape": {`time: 2026-03-04 05:06:07 +0000 UTC
autoscalerStatus: Running
clusterWide: {scaleUp: {status: InProgress}}
nodeGroups:
- {name: odd, health: [1], scaleUp: {status: NoActivity}}
- name: aks-apps-1-vmss
  health: {status: Healthy, cloudProviderTarget: 3, minSize: 1, maxSize: 9}
  scaleUp:
    status: Backoff
    backoffInfo: {errorCode: OutOfResource, errorMessage: 'Code=SubnetIsFull: no room'}
    lastTransitionTime: 2026-03-04T05:00:00Z
`, model.AutoscalerStatus{Updated: written, Groups: []model.NodeGroup{{Name: "odd", ScaleUp: "NoActivity"}, withError}}},
		"text": {`Cluster-autoscaler status at 2026-03-04 05:06:07 +0000 UTC:
Cluster-wide:
  ScaleUp:     InProgress (ready=3 registered=3)

NodeGroups:
  Name:        aks-apps-1-vmss
  Health:      Healthy (ready=3 unready=0 (resourceUnready=0) registered=3 cloudProviderTarget=3 (minSize=1, maxSize=9))
               LastTransitionTime: 2026-03-01 00:00:00 +0000 UTC m=+1.5
  ScaleUp:     Backoff (ready=3 cloudProviderTarget=3)
               LastProbeTime:      2026-03-04 05:06:07 +0000 UTC m=+99.5
               LastTransitionTime: 2026-03-04 05:00:00 +0000 UTC m=+9.5
  ScaleDown:   NoCandidates (candidates=0)
               LastTransitionTime: 2026-03-02 00:00:00 +0000 UTC m=+2.5
`, model.AutoscalerStatus{Updated: written, Groups: []model.NodeGroup{apps}}},
		"neither": {"Backoff: {{{", model.AutoscalerStatus{Unreadable: true}},
		"empty":   {"", model.AutoscalerStatus{Unreadable: true}},
	} {
		if got := trimAutoscalerStatus(&corev1.ConfigMap{Data: map[string]string{"status": c.text}}); !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, *got, c.want)
		}
	}
}
