package cli

import (
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func defaultNumber(help string, number int) string {
	return fmt.Sprintf("%s (default %d)", help, number)
}

func defaultTime(help string, length time.Duration) string {
	return fmt.Sprintf("%s (default %s)", help, model.Short(length))
}

// flagHelp describes each flag of a request, by its tag. A word in backquotes names its value.
var flagHelp = map[string]string{
	"abandoned": "clear the cordons and other marks of jobs that are gone",

	"delete-emptydir-data": "evict pods with emptyDir volumes, and lose that data",
	"delete-local-data":    "delete or reimage machines that have PersistentVolumes pinned to them, and lose that data",
	"force":                "evict pods that no controller will make again",
	"grace-period":         "`seconds` that each pod gets to stop (default the pod's own)",
	"disable-eviction":     "delete pods, without regard for their disruption budgets",
	"pod-selector":         "drain only the pods that match this label `selector`",
	"ignore-daemonsets":    "accepted as in kubectl; DaemonSet pods are always left",
	"wait-blocked":         "start even though a disruption budget cannot pass, and wait for it",
	"drain-timeout":        defaultTime("the `time` allowed for each node's drain, or 0 for no limit", drain.DefaultTimeout),
	"max-volume-pods":      defaultNumber("the `number` of pods with single-attach volumes that move at once", drain.DefaultMaxVolumePods),
	"detach-timeout":       defaultTime("the `time` allowed for a volume to detach", drain.DefaultDetachTimeout),
	"reattach-timeout":     defaultTime("the `time` to wait for a volume to attach elsewhere", drain.DefaultReattachTimeout),
	"max-draining":         "the `number` of nodes that drain at once (default 1; in a rollout, as many as its bounds allow)",

	"count":                 "the `number` of machines to add",
	"to":                    "the `number` of machines that the pool should have",
	"delete-policy":         "the `order` in which healthy machines go: oldest, newest or random (default oldest)",
	"size":                  "a VM `size`; repeats, in order of preference (default the pool's)",
	"zone":                  "an availability `zone`; repeats (default the pool's)",
	"region":                "an Azure `region`; repeats, in order of preference (default the pool's)",
	"spot":                  "make spot machines",
	"on-demand":             "with --spot, fall back to on-demand machines",
	"partial":               "make as many as quota and addresses allow",
	"keep-trying":           "keep looking for capacity for this `time`",
	"join-timeout":          defaultTime("the `time` allowed for a new machine's Node to become Ready", grow.DefaultJoinTimeout),
	"raise-min":             "on an autoscaled pool, add machines by raising its minimum",
	"allow-shrink":          "let a pool that has more machines than its count end at that count",
	"resume-failed-upgrade": "write to a Failed or Canceled AKS pool, which resumes its upgrade",

	"all":                "upgrade every pool in view that is out of date",
	"image":              "the `image` to move to (default the latest)",
	"kubernetes-version": "the Kubernetes `version` to move to",
	"rollback":           "return to the goal before the last upgrade",
	"stages":             "how many clusters go in each stage, as a `list` such as 1,3,rest",
	"soak":               "the `time` to wait between stages",
	"approve":            "wait between stages until the job is approved",
	"max-surge":          "the `number` or percentage of machines added above the pool's count (default 10%)",
	"max-unavailable":    "the `number` or percentage of machines that may be missing (default 0)",
	"min-ready":          defaultTime("the `time` for which a new node must be Ready before it counts", rollout.DefaultMinReady),
	"canary":             defaultNumber("the `number` of machines that go first, alone", rollout.DefaultCanary),
	"recreate":           "remove every old machine before making the new ones",
	"max-failures":       defaultNumber("the `number` of new machines that may fail before the job stops", rollout.DefaultMaxFailures),
	"progress-deadline":  defaultTime("stop after this `time` without progress", rollout.DefaultProgressDeadline),
	"in-window":          "start replacements only inside a maintenance window",

	"kinds":      "the `kinds` to sweep, of nic, disk, ip, vm and node (default nic)",
	"min-age":    defaultTime("the `age` under which nothing is swept", sweep.DefaultMinAge),
	"max-delete": "the `number` of deletes allowed, in place of the limit of a tenth of a cluster's VMs",
	"every":      "repeat the sweep at this `interval`",
	"only":       "sweep only the orphan with this `ID`; repeats",
	"unproven":   "also delete the NIC of unproven origin with this `ID`; repeats",

	"unhealthy-for": defaultTime("the `time` for which a machine must have been unhealthy", repair.DefaultUnhealthyFor),
	"condition":     "a Node `condition` that counts as unhealthy, or NotReady; repeats, and replaces the default list",
	"max-unhealthy": "refuse when more than this `number` or percentage of the pool is unhealthy (default " + string(repair.DefaultMaxUnhealthy) + ", and at least 1)",
	"aks-grace":     defaultTime("the `time` left to AKS's own node auto-repair first", repair.DefaultAKSGrace),
	"watch":         "keep repairing, and keep a declared pool at its count",
}
