package deletejob

const help = `It drains each machine, deletes it through its pool's owner, waits until Azure
no longer has it, and then deletes the Node. Any part may already be gone. A
later machine of the same name or instance ID is left alone. A standalone VM
that fleettui made takes its NIC, OS disk and public IP with it.

A pool never goes below its minimum: min in the config, or 1 for a System pool.
An autoscaled pool that would fall below it gets new machines first. A declared
pool's count drops before each delete, so that repair --watch does not make up
for the machine.

A PersistentVolume that is pinned to the node needs --delete-local-data,
claimed or not. So does a login that may not list PersistentVolumes. These are
pinned:

- a local or hostPath volume whose node affinity matches the node
- any volume whose affinity names the node, or a label that no other node has
- a hostPath volume with no affinity, while a pod on the node uses it

An affinity to a zone, region, OS, architecture, size or pool pins nothing, and
nor does a pod's own hostPath mount. The flag covers the volumes that the plan
named; with repair --watch and sweep --every it covers any. A pod outside
--pod-selector stops with its machine, so its emptyDir data needs consent too.

Cancel waits for deletes already sent to Azure, and keeps the other machines. A
delete that has not ended after 30 minutes fails the job.`
