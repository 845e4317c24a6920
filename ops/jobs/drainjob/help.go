package drainjob

const help = `The plan gives each pod a verdict. DaemonSet pods, mirror pods and pods outside
--pod-selector are left. A pod with an emptyDir volume or with no controller
needs its consent flag. The rest are evicted as their PDBs allow.

The plan is refused if a PDB could not pass even with every pod healthy, or if
two PDBs select one pod. It only warns if the PDB waits for unhealthy pods, or
for an operator that moves its primary after a cordon. A PDB counts as an
operator's if something other than a workload owns it, such as a CloudNativePG
Cluster, or if it has no owner and selects one replica by its role.

The plan also warns when a node holds every replica of a workload, when a pod
tolerates the cordon or asks not to be disrupted, and when pods will not fit
elsewhere. That check covers requests, selectors, taints and volume zones, but
not pod affinity, spread constraints or admission webhooks.

While it runs:

- All the machines are cordoned first. With --max-draining 1, a node waits up
  to 2 minutes for a workload that it shares with an earlier node to be Ready.
- Pods without single-attach volumes go in parallel. The others go highest
  priority first. A disk that does not detach in time fails the drain; one that
  does not attach elsewhere is only a warning.
- A node is drained when a last listing shows no evictable pod and no unused
  single-attach volume on it. A new pod that needs a consent blocks the drain.
- Time limits start again at a resume, and stand still while the job is frozen.
- A Node that has registered again since the plan is left alone, and fails the
  job.
- After a failure no other drain starts. The failed machine keeps its cordon,
  and those not begun lose theirs.

A node that has been NotReady for 5 minutes gets a drain of at most 30 seconds,
plus the pods' grace periods if its kubelet still reports. No pod is removed by
force, and a PDB still holds a pod that is Ready. A Ready node always gets a
whole drain; if its kubelet cannot stop pods, use --grace-period 0.

On Karpenter's nodes, drain and delete keep within those of the NodePool's
disruption budgets that name no reason. Nodes that are NotReady, that Karpenter
is taking or that any job is draining count against them, and go first. A
budget that allows no node refuses the plan, unless it has a schedule. A spent
one is waited for, and an unreadable one is a warning. Karpenter does not count
a drain, so it may start on another node meanwhile.`
