package kube

import (
	"bytes"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/model"
)

// fieldManager is our name in managedFields. The API server takes it from the user agent.
const fieldManager = "fleettui"

// overriddenMarks finds the marks that we recorded, but whose field another client has set
// since, as after kubectl uncordon and kubectl cordon. Without managedFields it finds none.
func overriddenMarks(node *corev1.Node) []model.Mark {
	var marks []model.Mark
	for mark, field := range map[model.Mark]string{model.MarkCordon: "unschedulable", model.MarkShield: model.AnnotationScaleDownDisabled} {
		managers := managersOf(node, field)
		if len(managers) > 0 && !slices.Contains(managers, fieldManager) && slices.Contains(managersOf(node, string(mark)), fieldManager) {
			marks = append(marks, mark)
		}
	}
	return marks
}

// managersOf lists who last set the field or annotation of that name.
func managersOf(node *corev1.Node, name string) []string {
	var managers []string
	key := []byte(strconv.Quote("f:" + name))
	for _, entry := range node.ManagedFields {
		if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), key) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
