package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	selectors "k8s.io/apimachinery/pkg/fields"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

// NodeEvents lists the events of one node, or of all when name is "", oldest first.
func (c *Cluster) NodeEvents(ctx context.Context, name string) ([]model.Event, error) {
	selector := selectors.OneTermEqualSelector("involvedObject.kind", "Node")
	if name != "" {
		selector = selectors.AndSelectors(selector, selectors.OneTermEqualSelector("involvedObject.name", name))
	}
	events, err := watch.List(ctx, c.api, watch.Collection[corev1.Event]{Path: coreAPI + "/events", FieldSelector: selector.String()}, trimEvent)
	slices.SortStableFunc(events, func(a, b model.Event) int { return a.Time.Compare(b.Time) })
	return events, err
}

func trimEvent(object *corev1.Event) model.Event {
	series := cmp.Or(object.Series, &corev1.EventSeries{})
	event := model.Event{
		Time:    object.CreationTimestamp.Time,
		Node:    object.InvolvedObject.Name,
		Warning: object.Type == corev1.EventTypeWarning,
		Reason:  object.Reason,
		Message: object.Message,
		Count:   int(max(object.Count, series.Count, 1)),
	}
	switch {
	case !series.LastObservedTime.IsZero():
		event.Time = series.LastObservedTime.Time
	case !object.LastTimestamp.IsZero():
		event.Time = object.LastTimestamp.Time
	case !object.EventTime.IsZero():
		event.Time = object.EventTime.Time
	}
	return event
}
