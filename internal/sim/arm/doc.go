// Package arm is a strict, seeded stand-in for Azure Resource Manager, as an http.Handler.
//
// All state sits behind one lock. A request or a timer changes it in one step, after which
// Resource Graph is told and observers are called. Slow work waits on timers and channels only,
// so the whole package runs in virtual time under testing/synctest.
//
// # What it does
//
//   - ARM: long-running operations, paging, ETags, tag rules, locks, roles, mixed ID casing, and the
//     throttle buckets of ARM, Resource Graph, Compute, Network and AKS. An unknown route or
//     api-version is a 400.
//   - Resource Graph: the tables Resources, ComputeResources, HealthResources, SpotResources and
//     ResourceContainers, paged by offset at 16 MB at most. KQL that package kql lacks is a 400.
//   - Retail Prices: filters and paging. Prices, exchange rates and eviction rates are made up. A
//     request with a token is a 400.
//   - Compute and Network: VMs, scale sets, disks, NICs and public IPs, with deleteOption, quota, subnet
//     addresses, SKUs and image versions. A restart, reimage or redeploy gives a Node a new boot ID.
//   - AKS pools: scaling, deleteMachines, batched machine PUTs, abort, rollback, and AKS's own upgrade,
//     with its surge, real evictions, drain timeout, and resuming on any PUT. Linux pools are created by
//     AKS's rules, and deleted with no drain. A PUT of another vmSize rolls a scale-set pool.
//   - Control planes: the cluster PUT with its refusals, abort, upgrade profiles, a region's versions and
//     upgrade insights. An upgrade ends the embedded API server's watches and changes its version. A
//     real API server keeps its own, so a hop beyond that never succeeds.
//   - Joining: a VM made by PUT joins only if its user data holds a live bootstrap token. node-labels,
//     register-with-taints, max-pods and KUBERNETES_VERSION in that text shape its Node.
//   - Leaving: AKS's and Karpenter's Nodes go with their VMs. Others stay, NotReady, until deleted.
//   - History: each write that reaches a provider goes in the Activity Log at once, and what it changes
//     in a VM, a scale set or a cluster goes in that resource's change history.
//
// It does not check credentials, create clusters or scale sets, or run AKS's node auto-repair. Its
// autoscaler only makes up a minimum after a write to the pool.
//
// # Where it guesses
//
// Azure does not publish these behaviours:
//
//   - Headers over 12 KB get a 431.
//   - A batch refuses an existing name with MachineAlreadyExists.
//   - A machine must name its pod subnet if the cluster has one.
//   - A count that is written to an autoscaled pool is ignored.
//   - A raised minimum is made up a sixth of an aksMinute after the PUT's operation ends.
//   - A PUT cannot unset a pool's drain timeout or undrainable behaviour.
//   - The codes of most refusals to create or delete a pool. The client goes by none of them.
package arm
