package sweep

const help = `A resource is an orphan if a provisioner of a readable cluster made it, nothing
claims it, and it is older than --min-age. These prove who made it:

- fleettui's or Karpenter's tags. Cluster names are not unique, so a tag counts
  only in that cluster's resource groups and subnets.
- Cluster API's or Gardener's cluster tag, once the config gives the cluster's
  managementContext, where their claims are kept.
- An orphan rule in the config.

Age comes from the fleettui-created tag or from Azure. Failing those, it counts
from when fleettui first saw the resource as it is now. A disk must also have
been detached for --min-age.

These are protected:

- anything that an unfinished job, a NodeClaim or a management cluster's
  Machine refers to
- a NIC, disk or IP that is attached, or that a VM, a Ready Node or an AKS
  machine cites or shares a name with
- a NIC of a private endpoint, a private link service, a hosted workload, a tap
  or a managing resource
- a data disk, a disk of a persistent volume, Site Recovery or Backup, and one
  in any state but Unattached
- an IP of a NAT gateway, a prefix, a linked address, the cluster's load
  balancer or a Kubernetes Service
- a VM that has or might have a Node, is stopped, is in a scale set, or is
  AKS's; remove those with delete

A machine is never an orphan because its pool has left the config. A Node is
one only if it is not Ready and a direct read finds its VM gone.

Without --max-delete, a sweep deletes at most a tenth of a cluster's VMs, or 3
if that is more, and any number of other resources. With it, every target
counts, apart from those that go with another. --unproven waives only the proof
of origin, for NICs, OS disks and IPs. The proven orphans go in the same job,
unless --only narrows it.

A VM goes before its NIC and disk, and a NIC before its IP. Deletes freeze
while a cluster does not answer, and fail if it forbids the reads for 30
seconds. With --every, each pass also lists the cluster's resource groups
directly, and a pass that would break its limit deletes nothing.

In job show -o csv or json, each target has one of these results:

- deleted; or gone, if it went some other way
- skipped, if it changed after the plan
- barred, by a lock or by AKS's lockdown
- failed; or pending, if the job stopped before it

A target that failed, or met a lock that the plan did not show, gives exit code
1, and job resume tries it again.`
