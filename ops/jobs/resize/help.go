package resize

const createHelp = `The plan checks that each size is offered in each zone, the family, regional
and spot vCPU quotas, and the subnet. A node takes 1 address, or 1 + maxPods
with flat Azure CNI, or 1 and a block of 16 from a pod subnet. A region that
lacks the pool's image is left out. A check that the login may not make is a
warning. An AKS pool whose scale-down mode is Deallocate is refused while it
has stopped machines, since a higher count would only start those.

One machine goes first. Once it is Ready, each request that succeeds allows two
more. Spot is tried before on-demand, then region by region. Each machine goes
to the emptiest zone, with the first size that has room there.

A machine counts when its Node is Ready, has no start-up taint, and offers the
GPUs and other extended resources of its size. One that fails or misses
--join-timeout is drained if it has a Node, and removed with its NIC, disk,
address and token. An unclaimed local volume does not keep a machine that was
never Ready. Azure holds the NIC of a failed VM for 3 minutes, and the job
waits that out.

A size that fails is not tried again for a while, by any job that shares the
state directory, and nor are larger sizes of its family:

- out of stock: 1 hour, in that zone or in all, as Azure's error says
- not available or not supported in the region: 23 hours, or 1 hour for spot
- family quota spent: 10 minutes, or 1 hour if its limit is 0
- spot quota spent: 1 hour, for every spot size in the region

A spent regional quota or a full subnet only makes this job leave the region.
With --keep-trying, the job tries each such size with one machine, at most once
a minute, and a resume gives it the whole time again.

With --raise-min, the autoscaler's minimum stays at the new count. It comes
down by one for each machine that fails or is cancelled, unless someone else
has raised it. If the pool is Failed or Canceled by then, the job fails and
prints the az command that lowers the minimum.

The cloudInit of a vms pool is a Go text/template with these values:

- .Name, .Cluster and .Pool; the Node must take the VM's name
- .Token, a bootstrap token for this VM alone, which is deleted once the Node
  is Ready and expires 5 minutes after --join-timeout
- .Server and .Endpoint, the API server as a URL and as host:port
- .CACert, .CACertBase64 and .CACertHash, its CA as PEM, base64 and sha256
- .Labels, .Taints and .ProviderID, for the kubelet's --node-labels,
  --register-with-taints and --provider-id
- .Version, .MaxPods, .Region, .Zone and .Size

A journal keeps only the template's digest, so a job resumes only while the
config has the same template.`

const scaleHelp = `To a higher count it adds machines as create does. To a lower count it removes
them as delete does, and picks in this order:

1. Nodes annotated fleettui.io/delete-first or cluster.x-k8s.io/delete-machine.
2. Nodes that the cluster autoscaler or Karpenter has tainted for removal.
3. Cordoned nodes, the empty ones first.
4. The lowest fleettui.io/priority annotation, a whole number; without one, 0.
5. Failed, then unready, then outdated machines. A Ready machine with a pinned
   volume goes after those without.
6. Machines of the fullest zone.
7. By --delete-policy.

Protected machines go last, and the plan names each. These protect one:

- on the Node, cluster-autoscaler.kubernetes.io/scale-down-disabled (unless a
  fleettui job set it), karpenter.sh/do-not-disrupt or
  karpenter.sh/do-not-consolidate
- on a pod, karpenter.sh/do-not-disrupt (which may be a duration from the pod's
  start), karpenter.sh/do-not-evict, or
  cluster-autoscaler.kubernetes.io/safe-to-evict: "false" on any but a
  DaemonSet or mirror pod
- on the VM, scale set instance protection or a management lock

If the choice would leave a pod nowhere to run, or the pool with no usable
node, scale looks for another. It is refused if the only other choice overrides
an annotation or a protection, and warns if it finds none. The search is
bounded, so it can miss a choice in a large pool.

It reads the pool again before each drain, delete and request, and stops if
someone else's change would make it end at another size.`
