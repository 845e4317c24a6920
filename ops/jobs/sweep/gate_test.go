package sweep_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

func TestAVolumePinnedToAnOrphanedVMNeedsConsent(t *testing.T) {
	rig.Run(t, prod("count: 3, noNode: 1", ""), func(t *testing.T, r *rig.Rig) {
		vms := r.World.VMs("")
		orphan := vms[slices.IndexFunc(vms, func(vm arm.VM) bool { return !vm.Joined })]
		request := sweep.Request{Kinds: []string{"vm"}}
		earlier := r.Plan(request)

		onHost := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{orphan.Node}}
		_, err := r.World.Client("prod").CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: "nvme"},
			Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onHost}}},
			}}},
		}, metav1.CreateOptions{})
		rig.Must(t, err)
		equal(t, "an earlier plan", outcomes(r.Wait(r.StartPlan(earlier))), "skipped:1")
		r.Refused(request, "nvme (unclaimed)", "--delete-local-data")

		request.DeleteLocalData = true
		status := r.Succeed(request)
		rig.Says(t, status.Plan.Irreversible, "nvme (unclaimed)")
		equal(t, "with consent", outcomes(status), "deleted:1")
	})
}
