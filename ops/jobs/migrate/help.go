package migrate

const help = `1. It turns the old pool's autoscaler off, and creates the new pool with one
   machine.
2. It taints the old nodes PreferNoSchedule and drains one. The canary passes
   when those pods are Ready and one runs on the new node.
3. It adds machines as the surge allows. An old machine is drained when there
   is room for its pods, and deleted once they are Ready.
4. It gives the new pool the autoscaler's limits, scaled by capacity.
5. It deletes the old pool. With --keep-old that stays, with no autoscaler and
   no machine, or one cordoned node if it is a System pool.

The new pool gets at least the old one's vCPUs, memory and GPUs, and a machine
in each zone that pods are tied to. A System pool of two or more keeps two. It
has AKS's latest node image, never a snapshot's. The job uses or deletes a new
pool only if its fleettui-migration tag names the job.

Machines come whole, so the surge is at least what it takes to swap the two
sizes. A quota that both sizes share needs room only for the peak. A size of
another family needs quota for the whole pool.

The plan is refused for:

- a pod that selects the old pool's name or size, or a label that is on its
  Nodes and not on the pool
- a pod that needs a zone which the new pool lacks, or which the surge is too
  small to reach
- too little room for requests, pods or disks; too little quota; too few
  addresses
- another CPU architecture or OS, or an ephemeral OS disk that does not fit
- a name that is taken or invalid, or a System pool that breaks AKS's rules
- a VM pool with several scale profiles, or a login that may not delete pools

While the job is paused or interrupted, both autoscalers stay off. If it fails,
it turns the old pool's back on, or the new pool's once an old machine has
gone. If a machine is skipped or its drain times out, the job moves the rest
and keeps the old pool. It stops if someone adds to the old pool or changes its
autoscaler. A cancel leaves the new pool in place once the old pool's delete
has been sent, or if someone else has emptied the old pool or grown the new one
past the surge.`
