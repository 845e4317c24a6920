package kube

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/model"
)

const (
	// PodNameVariable and PinnedVariable are in a runner's environment. The second has a number after it, from 0.
	PodNameVariable = "FLEETTUI_POD"
	PinnedVariable  = "FLEETTUI_JOB_"
	// MaxPinned is how much a Job's template carries. Its pod has to fit in etcd too.
	MaxPinned = 900 << 10
	// maxVariable is below Linux's limit for one variable.
	maxVariable = 96 << 10

	annotationClientID = "azure.workload.identity/client-id"
	// RunnerUser is who the image runs as.
	RunnerUser = 65532
)

// Runner is a Kubernetes Job that runs one fleettui job.
type Runner struct {
	Job, Title                string
	Namespace, ServiceAccount string
	Image                     string
	HostNetwork               bool
	Args                      []string
	// Pinned is JSON for the pod's environment, which nobody can change once the Job exists.
	Pinned string
	// Final are the exit codes after which no other pod is started. After Interrupted one is, however often.
	Final       []int32
	Interrupted int32
}

// RunnerName is the name of a job's Kubernetes Job.
func RunnerName(job string) string { return objectName(job) }

// WorkloadIdentity is the client ID that a service account signs in to Azure with, or "".
func (c *Cluster) WorkloadIdentity(ctx context.Context, namespace, serviceAccount string) (string, error) {
	account, err := get[corev1.ServiceAccount](ctx, c, named(namespaced(coreAPI, namespace, "serviceaccounts"), serviceAccount))
	if err != nil {
		return "", err
	}
	return account.Annotations[annotationClientID], nil
}

// StartRunner creates the Job.
func (c *Cluster) StartRunner(ctx context.Context, runner Runner) error {
	return c.send(ctx, http.MethodPost, namespaced("/apis/batch/v1", runner.Namespace, "jobs"), runner.object(), nil)
}

func (r Runner) environment() []corev1.EnvVar {
	variables := []corev1.EnvVar{{Name: PodNameVariable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
	// The kubelet would expand $(NAME).
	for rest := strings.ReplaceAll(r.Pinned, "$", `\u0024`); rest != ""; {
		end := min(len(rest), maxVariable)
		for end < len(rest) && !utf8.RuneStart(rest[end]) {
			end--
		}
		variables, rest = append(variables, corev1.EnvVar{Name: fmt.Sprint(PinnedVariable, len(variables)-1), Value: rest[:end]}), rest[end:]
	}
	return variables
}

// Pinned puts a Runner's Pinned together again, in its pod.
func Pinned(getenv func(string) string) string {
	var pinned strings.Builder
	for i := 0; getenv(fmt.Sprint(PinnedVariable, i)) != ""; i++ {
		pinned.WriteString(getenv(fmt.Sprint(PinnedVariable, i)))
	}
	return pinned.String()
}

func (r Runner) object() *batchv1.Job {
	const week, restarts = 7 * 24 * 60 * 60, 100
	onExit := func(action batchv1.PodFailurePolicyAction, codes ...int32) batchv1.PodFailurePolicyRule {
		return batchv1.PodFailurePolicyRule{Action: action, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: codes}}
	}
	job := &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: RunnerName(r.Job), Labels: map[string]string{labelJob: r.Job}},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(restarts)), TTLSecondsAfterFinished: new(int32(week)),
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{
				{Action: batchv1.PodFailurePolicyActionIgnore, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}},
				onExit(batchv1.PodFailurePolicyActionIgnore, r.Interrupted),
				onExit(batchv1.PodFailurePolicyActionFailJob, r.Final...),
			}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{labelJob: r.Job, "app.kubernetes.io/name": managerName, "azure.workload.identity/use": "true"}},
				// It has no emptyDir, which would stop a drain of its own node.
				Spec: corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyNever, ServiceAccountName: r.ServiceAccount, HostNetwork: r.HostNetwork,
					NodeSelector: map[string]string{corev1.LabelOSStable: "linux"}, EnableServiceLinks: new(false),
					SecurityContext: &corev1.PodSecurityContext{
						RunAsNonRoot: new(true), RunAsUser: new(int64(RunnerUser)), RunAsGroup: new(int64(RunnerUser)),
						SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
					},
					Containers: []corev1.Container{{
						Name: managerName, Image: r.Image, Args: r.Args, Env: r.environment(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
						Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")}},
						SecurityContext: &corev1.SecurityContext{
							AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
						},
					}},
				},
			},
		},
	}
	stamp(&job.ObjectMeta, map[string]string{annotationTitle: model.Clean(r.Title)})
	return job
}
