package upgrade

const replaceHelp = `It is the rollout that fleettui upgrade --help describes, for the machines that
you name. The pool keeps its size, and makes up for a lost VM only as far as
its declared count. In an AKS scale-set or VM pool that is neither autoscaled
nor spot, the job stops if someone else removes a machine.

In an autoscaled AKS pool, replace, repair and delete surge by raising the
autoscaler's minimum, and its maximum if that is in the way. The minimum goes
back once the new machines have joined, and the maximum at the end, also after
a failure or a cancel. After a crash or a pause they stay raised until the job
goes on, or another job surges there. A limit that someone else has changed
stays as they set it. So does a maximum that the pool is still above, since AKS
would pick machines to delete.

There, --max-unavailable with no --max-surge means no surge: each machine goes
first, and the job then raises the minimum for its replacement.`

const upgradeHelp = `A name that is both a pool's and a cluster's means the pool; NAME/ always means
the cluster. The image and version are fixed when the job is planned.

For a pool that the config declares:

- With no flag, it goes to the config's version and template, and to its pinned
  image, or the latest that all its regions have.
- --image with a version pins that image. With latest, or a name alone, the
  pool tracks the latest: new machines get the newest version that it already
  runs, or the latest while a maintenance window is open.
- --kubernetes-version may not be ahead of the control plane, or more than
  three minor versions behind it.
- --rollback pins the image and version from before the last upgrade. Revert a
  changed template in the config.

Where fleettui rolls a pool:

- The pool's size is its declared count, else its size at the plan. A
  percentage rounds up for the surge and down for --max-unavailable. They may
  not both be 0.
- Machines that are being created, have failed or are being deleted count
  against the surge, and so do requests with no clear answer.
- A new node must be Ready and schedulable for --min-ready, with its devices
  and DaemonSet pods and no start-up taint. A DaemonSet that is Ready nowhere
  in the pool is not waited for. A node that is then NotReady for 5 minutes is
  replaced. That counts against --max-failures, as a drain's time-out does.
- Failed machines go first, then unready, cordoned and the oldest. Up-to-date
  machines that have failed, or lack a Node or a VM, are replaced too.
- A workload with no PDB loses at most a quarter of its pods at a time, and at
  least one.
- Old nodes get a PreferNoSchedule taint, and all are shielded from the
  autoscaler until the job ends. If a policy refuses either, the job warns.
- With a surge, a node whose pods are tied to its zone is drained only once a
  new node is fit there; failing that it stays, and the job ends as failed. In
  a pool that grows by a count Azure picks the zones, so give it a surge of at
  least their number.
- A scaleset pool needs the Manual upgrade policy and no overprovisioning.
- A new upgrade, from any operator, adopts the surge machines of one that
  failed. The earlier job can then only be cancelled.
- Cancel removes the surge, makes up any shortfall with the old image, and
  takes back the image and version that the job recorded, unless others have
  finished the rollout. Until then, create and scale use those.

Where AKS rolls a pool:

- --max-surge, --max-unavailable and --drain-timeout change the pool's
  upgradeSettings until the upgrade has succeeded. Spot pools take no surge,
  System pools no --max-unavailable, and the surge may not pass
  maxBlockedNodes.
- --image, --recreate and the BlueGreen strategy are refused. The nodes of
  hostedpool are left out.
- The job stops before it starts AKS if the latest image, the pool's version,
  its settings or forceUpgrade have changed since the plan.
- --rollback works for 7 days, with the auto-upgrade channel off. Under a node
  OS channel, a rollback of the image alone is refused.
- You type "force" if the cluster's forceUpgrade makes AKS ignore PDBs, and
  "unchecked" if its API server cannot be reached, so that no pod is checked
  and no Lease is held. --yes answers both.
- A cancel cannot put the pool's own upgradeSettings back, since any write
  resumes the upgrade. The next upgrade of the pool does.
- --resume-failed-upgrade keeps the version that the pool was going to.

On a Karpenter pool it removes drifted nodes, --max-unavailable at a time, or
--max-surge if that is 0. It keeps within the NodePool's disruption budgets,
and leaves nodes that karpenter.sh/do-not-disrupt protects. A VM that is still
launching is waited for, up to 15 minutes, and goes only if it has drifted. If
Karpenter starts on a node and so passes the budget, the job stops a drain of
its own and takes that node later.

Maintenance windows come from the config. Without those, an image upgrade uses
AKS's aksManagedNodeOSUpgradeSchedule and a version upgrade
aksManagedAutoUpgradeSchedule, or else default. Replacements under way finish
after the window closes. Where AKS rolls, only the start waits.

In a fleet, the clusters of --order go first. With --stages, the others follow
as you named them, or under --all by the config's stage and then by name.
Without it, each cluster of --order is a stage, and the config's stages group
the rest. The clusters of a stage roll side by side, and the pools of a cluster
in turn, System pools first. After the soak and the approval, the job checks
that no upgraded node has gone NotReady or been rolled back. An approval is
refused before the stage ends.

After a failure, pools under way finish and no other starts. --all leaves out
foreign, undeclared, stopped and read-only pools, and ends as failed if a pool
could not be read. A plan for dozens of pools in one subscription may take
minutes, since it keeps within AKS's request limit.

For a whole cluster:

- The control plane takes the hops that AKS offers: one minor version each, or
  up to three under long-term support. It takes the newest patch unless you
  name one, and a preview only as the target.
- Pools follow the last hop, or roll earlier if they would fall more than three
  minor versions behind. Self-managed scale sets and foreign, undeclared or
  stopped pools stay, and refuse the plan if they would fall that far.
- A stopped, busy, failed or self-managed cluster is refused, and --all leaves
  it out. A cluster with no context must be named. So must one with only
  Karpenter's pools or pools that stay, unless you give --control-plane-only.
- With an auto-upgrade channel, or out of support, AKS moves the pools with the
  control plane, and you type "pools" to accept that.
- Before each hop the job reads the cluster again, and asks for AKS's upgrade
  insights. A blocking one stops it; --wait-blocked passes over one about a
  PDB, and bounds of your own one about room.
- A hop is done when AKS has succeeded and the API server gives the new
  version. Each pool is planned again at its turn, and the job stops if that
  plan is refused or needs a new consent.`
