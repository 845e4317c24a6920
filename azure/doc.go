// Package azure reads and changes the fleet's resources through Azure Resource
// Manager. A Client has one driver for each kind of pool, and converts the SDK's
// types to the model's. Package graph feeds the model, and every request goes
// through package pipeline.
//
// # Unconfirmed assumptions
//
// docs/verification.md has those that could change a fleet. These are the others, each with what
// follows if it is wrong.
//
//   - A scale set instance's HealthResources row names it in targetResourceId, and the action
//     availabilityStatuses/read shows the annotations too. Otherwise its health is null.
//   - A scheduled event other than a spot eviction is worded "Reboot Scheduled: TIME". Otherwise it is in
//     the timeline, but is no problem or has no countdown.
//   - The annotations StopInitiated, StoppedInternally and RedeployInitiatedByControlPlane are spelt so.
//     Otherwise they are in the timeline, but give no cause.
//   - The autoscaler's status holds Azure's code or the quota's name. Otherwise a back-off is not shown,
//     or has only general advice.
//   - The Activity Log keeps a write's x-ms-client-request-id. Otherwise the change shows without its job.
//   - A pool's changes show as its cluster's agentPoolProfiles[n], in the order in which AKS lists the
//     pools now. Otherwise they are only on the cluster's page, or on another pool's.
//   - AKS's list of a pool's machines is as current as the scale set's. Otherwise a job that has no role
//     on the node resource group waits longer for a machine to come or go.
//   - AKS leaves Machines pools out of its rule that a cluster PUT gives all pools a version or none.
//     Otherwise it refuses the upgrade of the control plane.
//   - Retagging a scale set leaves its instances on the latest model. Otherwise they read as outdated
//     after a sync.
//   - A failed VM holds quota until it is deleted. Otherwise a create counts less room than it has.
//   - A Retail Prices filter may name eight sizes in brackets, and standard disks and public IPs have the
//     names in prices/item.go. Otherwise those costs are unknown.
//   - A 429 from Retail Prices names its wait in a header. Otherwise the client waits a minute.
//   - Any login can read SpotResources, whose eviction rates are bands such as 5-10. Otherwise the rate
//     shows as unknown.
package azure
