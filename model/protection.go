package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The annotations by which people ask Karpenter and the cluster autoscaler to leave a node alone.
const (
	AnnotationDoNotDisrupt     = "karpenter.sh/do-not-disrupt"
	annotationDoNotEvict       = "karpenter.sh/do-not-evict"       // its older name on pods
	annotationDoNotConsolidate = "karpenter.sh/do-not-consolidate" // its older name on Nodes
	annotationSafeToEvict      = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// Protection is an annotation that asks for a pod or a Node to be left alone.
// Any value protects but the one that plainly says no, since someone meant something by it.
type Protection struct {
	Key, Value string
	Until      time.Time // zero for no end
}

// Karpenter reports whether the annotation is one of Karpenter's.
func (p Protection) Karpenter() bool { return strings.HasPrefix(p.Key, "karpenter.sh/") }

func (p Protection) String() string {
	text := p.Key
	if p.Value != "true" {
		text += fmt.Sprintf(": %.40q", p.Value)
	}
	if !p.Until.IsZero() {
		text += " until " + p.Until.UTC().Format("2006-01-02 15:04 MST")
	}
	return text
}

func isOn(annotations map[string]string, key string) bool {
	value, set := annotations[key]
	return set && !strings.EqualFold(value, "false")
}

func protectionsAmong(annotations map[string]string, keys ...string) []Protection {
	var found []Protection
	for _, key := range keys {
		if isOn(annotations, key) {
			found = append(found, Protection{Key: key, Value: annotations[key]})
		}
	}
	return found
}

// PodProtections reads a pod's annotations. As in Karpenter, a duration in do-not-disrupt
// counts from status.startTime, and has no end while that is zero.
func PodProtections(annotations map[string]string, started time.Time) []Protection {
	found := protectionsAmong(annotations, AnnotationDoNotDisrupt, annotationDoNotEvict)
	if len(found) > 0 && found[0].Key == AnnotationDoNotDisrupt && !started.IsZero() {
		if period, err := time.ParseDuration(found[0].Value); err == nil && period > 0 {
			found[0].Until = started.Add(period)
		}
	}
	if value, set := annotations[annotationSafeToEvict]; set && !strings.EqualFold(value, "true") {
		found = append(found, Protection{Key: annotationSafeToEvict, Value: value})
	}
	return found
}

// ProtectedBy lists the pod's protections that are in force.
func (p *Pod) ProtectedBy(now time.Time) []Protection {
	if p.Finished() || p.Terminating() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.rare().Protections), func(by Protection) bool {
		// The autoscaler removes a node whatever its DaemonSet and mirror pods say.
		return !by.Until.IsZero() && !now.Before(by.Until) || !by.Karpenter() && (p.Daemon() || p.Mirror)
	})
}

// ProtectedBy lists the Node's own protections, which never end. A job's shield is none.
func (n *Node) ProtectedBy() []Protection {
	keys := []string{AnnotationDoNotDisrupt, annotationDoNotConsolidate}
	if n.MarkedBy(MarkShield) == "" || n.Annotations[AnnotationScaleDownDisabled] != "true" {
		keys = append(keys, AnnotationScaleDownDisabled)
	}
	return protectionsAmong(n.Annotations, keys...)
}

// WhyProtected words each protection of a Node and its pods that counts, or with a nil counts all of them.
func WhyProtected(node *Node, pods []*Pod, now time.Time, counts func(Protection) bool) []string {
	var reasons []string
	add := func(subject string, protections []Protection) {
		for _, by := range protections {
			if counts == nil || counts(by) {
				reasons = append(reasons, subject+" is annotated "+by.String())
			}
		}
	}
	add("its Node", node.ProtectedBy())
	for _, pod := range pods {
		if len(pod.rare().Protections) > 0 {
			add("pod "+pod.Ref(), pod.ProtectedBy(now))
		}
	}
	return reasons
}
