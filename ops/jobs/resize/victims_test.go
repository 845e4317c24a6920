package resize_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// scaleIn is a pool of three, with its nodes in the order in which they go when nothing is marked.
type scaleIn struct {
	*rig.Rig
	t     *testing.T
	nodes []string
}

func runScaleIn(t *testing.T, name, kind string, test func(scaleIn)) {
	t.Run(name, func(t *testing.T) {
		rig.Run(t, fleet{kind: kind}.String(), func(t *testing.T, r *rig.Rig) {
			nodes := chosen(r.Plan(scale(1)))
			last := slices.DeleteFunc(r.Machines(pool), func(name string) bool { return slices.Contains(nodes, name) })
			test(scaleIn{r, t, append(nodes, last...)})
		})
	})
}

func chosen(plan *ops.Plan) (names []string) {
	for _, target := range plan.Targets {
		names = append(names, target.Name)
	}
	return names
}

func (s scaleIn) picks(want ...int) *ops.Plan {
	s.t.Helper()
	plan := s.Plan(scale(len(s.nodes) - len(want)))
	if !slices.EqualFunc(chosen(plan), want, func(name string, i int) bool { return name == s.nodes[i] }) || plan.Refused() {
		s.t.Fatalf("want %v of %v, but the plan is:\n%s", want, s.nodes, rig.PlanText(plan))
	}
	return plan
}

func (s scaleIn) annotate(i int, key, value string) {
	rig.Must(s.t, s.World.Kubelet("prod").Annotate(s.t.Context(), s.nodes[i], key, value))
}

func (s scaleIn) cordon(i int, cordoned bool) {
	rig.Must(s.t, s.World.Kubelet("prod").Cordon(s.t.Context(), s.nodes[i], cordoned))
}

// run has the scheduler put a workload on one node, by cordoning the others meanwhile.
func (s scaleIn) run(i int, spec workload.Spec) {
	for other := range s.nodes {
		s.cordon(other, other != i)
	}
	client := s.World.Client("prod")
	rig.Must(s.t, workload.Apply(s.t.Context(), client, []workload.Spec{spec}, nil))
	s.Until(spec.Name+" runs", func() bool {
		pods, err := client.CoreV1().Pods("default").List(s.t.Context(), metav1.ListOptions{LabelSelector: "app=" + spec.Name})
		return err == nil && len(pods.Items) > 0 && pods.Items[0].Status.Phase == corev1.PodRunning
	})
	for other := range s.nodes {
		s.cordon(other, false)
	}
}

func TestScaleInTakesFirstWhatIsMarkedToGo(t *testing.T) {
	runScaleIn(t, "cordons", "aks-scaleset", func(s scaleIn) {
		s.run(1, workload.Spec{Name: "web"})
		s.cordon(1, true)
		s.cordon(2, true)
		rig.Says(s.t, s.picks(2, 1).Targets, "cordoned and empty")
	})
	for _, key := range []string{"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/disrupted"} {
		runScaleIn(t, key, "aks-scaleset", func(s scaleIn) {
			rig.Must(s.t, s.World.Kubelet("prod").Taint(s.t.Context(), s.nodes[2], corev1.Taint{Key: key, Effect: corev1.TaintEffectPreferNoSchedule}))
			rig.Says(s.t, s.picks(2).Targets, key)
		})
	}
}

func TestScaleInTakesLastWhatIsMarkedToStay(t *testing.T) {
	onPod := func(key, value string) func(scaleIn) {
		return func(s scaleIn) { s.run(0, workload.Spec{Name: "batch", Annotations: map[string]string{key: value}}) }
	}
	protect := func(setting string) func(scaleIn) {
		return func(s scaleIn) { rig.Must(s.t, s.World.ProtectVM(s.nodes[0], setting)) }
	}
	for word, mark := range map[string]func(scaleIn){
		"scale-down-disabled":        func(s scaleIn) { s.annotate(0, model.AnnotationScaleDownDisabled, "true") },
		"do-not-consolidate":         func(s scaleIn) { s.annotate(0, "karpenter.sh/do-not-consolidate", "true") },
		"safe-to-evict":              onPod("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
		"do-not-disrupt":             onPod(model.AnnotationDoNotDisrupt, "until Friday"),
		"protectFromScaleIn":         protect("protectFromScaleIn"),
		"protectFromScaleSetActions": protect("protectFromScaleSetActions"),
		"CanNotDelete": func(s scaleIn) {
			machines := s.Pool(pool).Machines
			id := machines[slices.IndexFunc(machines, func(m *model.Machine) bool { return m.Name == s.nodes[0] })].ID
			rig.Must(s.t, s.World.AddResource(scenario.Document{
				"id": string(id) + "/providers/Microsoft.Authorization/locks/keep", "properties": map[string]any{"level": "CanNotDelete"},
			}))
		},
	} {
		kind := "aks-scaleset"
		if word == "CanNotDelete" {
			kind = "vms"
		}
		runScaleIn(t, word, kind, func(s scaleIn) {
			mark(s)
			rig.Says(s.t, s.picks(1, 2).Left, s.nodes[0], word)
			rig.Says(s.t, s.Plan(deletejob.Request{Machines: s.nodes[:1]}).Warnings, word)
			rig.Says(s.t, s.Plan(upgrade.ReplaceRequest{Machines: s.nodes[:1]}).Warnings, word)
		})
	}
	runScaleIn(t, "a last resort is named", "aks-scaleset", func(s scaleIn) {
		s.annotate(0, model.AnnotationDoNotDisrupt, "true")
		s.annotate(1, model.AnnotationDoNotDisrupt, "true")
		rig.Says(s.t, s.picks(2, 0).Targets, "last resort", "do-not-disrupt")
	})
	runScaleIn(t, "a duration ends", "aks-scaleset", func(s scaleIn) {
		onPod(model.AnnotationDoNotDisrupt, "2m")(s)
		rig.Says(s.t, s.picks(1).Left, "until")
		time.Sleep(2 * time.Minute)
		s.picks(0)
	})
	runScaleIn(t, "a pinned volume", "aks-scaleset", func(s scaleIn) {
		_, err := s.World.Client("prod").CoreV1().PersistentVolumes().Create(s.t.Context(), &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: s.nodes[:1]},
				}}},
			}}},
		}, metav1.CreateOptions{})
		rig.Must(s.t, err)
		s.picks(1, 2)
	})
}

func TestScaleInLeavesPodsSomewhereToRun(t *testing.T) {
	needsFast := func(s scaleIn, on ...int) {
		for _, i := range on {
			rig.Must(s.t, s.World.Kubelet("prod").Label(s.t.Context(), s.nodes[i], "disk", "fast"))
		}
		s.run(0, workload.Spec{Name: "db", NodeSelector: map[string]string{"disk": "fast"}})
	}
	runScaleIn(t, "one of the nodes that a pod selects stays", "aks-scaleset", func(s scaleIn) {
		needsFast(s, 0, 1)
		s.picks(0)
		rig.Says(s.t, s.picks(0, 2).Notes, s.nodes[1], "default/db-", "nowhere to run")
	})
	runScaleIn(t, "marks that force it are refused", "aks-scaleset", func(s scaleIn) {
		needsFast(s, 0)
		s.annotate(2, model.AnnotationScaleDownDisabled, "true")
		s.Refused(scale(1), "nowhere to run", s.nodes[2]+" is to stay", "scale-down-disabled")
		s.annotate(0, "fleettui.io/delete-first", "true")
		s.Refused(scale(2), "nowhere to run", s.nodes[0]+" is to go")
	})
	runScaleIn(t, "the last serving node", "aks-scaleset", func(s scaleIn) {
		s.cordon(0, true)
		s.annotate(0, model.AnnotationScaleDownDisabled, "true")
		s.Refused(scale(1), "cordoned or not Ready", "scale-down-disabled")
	})
	runScaleIn(t, "no choice avoids it", "aks-scaleset", func(s scaleIn) {
		for i := range s.nodes {
			s.run(i, workload.Spec{Name: fmt.Sprint("big", i), CPU: "3"})
		}
		rig.Says(s.t, s.picks(0).Warnings, "will not fit")
	})
}
