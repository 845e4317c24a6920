package cli

// helpTemplate starts with the summary, which cobra's own leaves out of a command that has more to say.
const helpTemplate = "{{.Short}}\n\n{{with .Long}}{{.}}\n\n{{end}}{{.UsageString}}"

// The long help of the subcommands of get and job, by name.
var (
	listHelp = map[string]string{
		"clusters": clustersHelp, "machines": machinesHelp, "problems": problemsHelp,
		"pending": pendingHelp, "versions": versionsHelp, "changes": changesHelp,
	}
	jobCommandHelp = map[string]string{"show": jobShowHelp, "resume": jobResumeHelp, "cancel": jobCancelHelp, "bypass": jobBypassHelp}
)

const describeHelp = `It prints the cause and the remedy, then one timeline of the last 14 days,
oldest first, and what it could not read. A name that is both a pool's and a
cluster's means the pool; NAME/ always means the cluster. It exits with 1 only
if a source that lists the machines failed.

The timeline's sources:

- health: Resource Health's latest report, and those in the Activity Log
- node, node-problem-detector, scheduled-event: each condition's last change
- event, auto-repair: the Node's events, which AKS keeps for an hour
- azure, bootstrap: the VM's last operation; a failure is dated at its creation
- autoscaler: the start of the present back-off
- job: the journals in the state directory
- activity: the Activity Log, up to 10 pages for each resource group
- changes: Azure's change history, which has nothing on scale set instances

History is kept only in memory, without callers' claims or request bodies. A
read that fails or takes over 15 seconds costs only its own lines.

In JSON, cause has text and remedy, or is null, and each entry of timeline has
time, source, text and actor. A pool's or a cluster's cause is its own, else
the one that most of its machines share. The rest are in otherCauses, and what
is wrong with no known cause is in unexplained.`

const clustersHelp = `The cost of a cluster, pool or machine is that of its VMs, by size, region, OS
and spot. A deallocated VM costs nothing, and one that is only stopped is still
billed. An orphan's cost is for 730 hours, or a disk's tier; Ultra and Premium
v2 disks have no price. In JSON, the note of the source azure/prices has the
currency, date and discount.

A plan's cost leaves out the surge, and counts a new machine as the first
--size that the quota has room for. In JSON it is cost, with currency,
perHourBefore, perHourAfter and basis. A sweep's result has its monthly saving
under saved.

The Retail Prices API is told the currency, and the sizes, disk tiers and
regions in use or suggested. Nothing is sent with --no-azure, in a sovereign
cloud, or if azure.endpoint is set and prices.endpoint is not. Prices are kept
for 12 hours. A command waits at most 2 seconds for them, and they never change
its exit code. fleettui doctor says why they cannot be read.`

const machinesHelp = `A VM is matched to its Node by this evidence, the surest first:

1. The Node's providerID names the VM.
2. The Node's systemUUID is the VM's vmId, in either byte order.
3. The Node's name or host name is the VM's, in any case and without a domain.
4. The Node's InternalIP is on one of the VM's NICs. In a Uniform scale set,
   reading those takes virtualMachineScaleSets/networkInterfaces/read.

A name or an address counts only if nothing contradicts it and no other VM or
Node fits as well. A Node that is not Ready and is older than the VM is taken
for an earlier VM's.

An unmatched Node that shares no name or address with a VM is known not to be
that VM's if it has another system UUID or another VM's or cloud's providerID,
is a virtual or control-plane node, is labelled with another region or pool, or
is named as another instance of the scale set.`

const problemsHelp = `Problems with one cause are one row, and a filter finds it by each cluster,
pool and kind that it covers. In JSON, pools and machines list them. The rows
rest on the live feeds alone, so only describe shows who stopped a VM or why a
bootstrap script failed.

A scheduled reboot, redeploy, delete or spot eviction has a countdown, which is
due in JSON. A degraded host has one only if Azure's text gives a time and its
zone. A freeze lasts seconds, so only describe shows it.`

const pendingHelp = `Causes come from the ConfigMap kube-system/cluster-autoscaler-status unless it
is over 15 minutes old, from AKS, from Azure's quotas and subnets, and from the
scheduler's message. Autoscalers before 1.30 give no error for a back-off.

A pool counts only if its next node would suit the pod. While one such pool is
free to grow, the others' obstacles are not given as the cause. A source of
causes that cannot be read is noted, and the exit code stays 0.

In JSON, name is the workload's, pods lists its pending pods, message is the
scheduler's, and cause has name, text and remedy, or is null.`

const versionsHelp = `Support is ending when 60 days or fewer are left. It is overdue when the date
has passed and Azure still lists the version, and otherwise ended. The date is
that of Azure's notice, which comes about two weeks ahead, or else from a
built-in calendar; -o wide says which. get problems goes by the calendar alone.`

const changesHelp = `It covers 14 days. A write of fleettui's shows its job, if that is in the state
directory or still holds its Lease. Drains and cordons never reach Azure, so
they are listed from this machine's journals.`

const jobHelp = `ID is a job's ID, or any part of it that no other job has. fleettui get jobs
--all lists them.

A control reaches a job on another machine within about 2 seconds, and takes
the right to update ConfigMaps. The journal records the sender's own word for
who they are; the API server's audit log has the proof.

The journal is jobs/ID.jsonl in the state directory. Each line has a time and
one of these keys:

- job: the first line, with the format's version, the command and the plan
- intent: a write that is about to be sent
- outcome: its answer, with Azure's request ID
- fact: a decision that a resume must know
- control: who asked to pause, resume, skip and so on
- change: a change of state, with the result at an end
- log: a remark

A job stops if its journal cannot be written, or is moved or changed. A torn
last line is ignored. A journal that is corrupt or from a newer fleettui is
reported, and blocks no other job. Only the journals of succeeded and cancelled
jobs are ever deleted, as jobs.keepFor and jobs.keep in the config say.

The cluster's copy is in the ConfigMaps fleettui-job-ID and
fleettui-journal-ID-HASH. A job on several clusters keeps it in the first, and
waits while that one is down. If RBAC or a policy forbids the copy, or it
passes 32 MiB, the job runs from the state directory alone and nobody can take
it over. A cluster keeps its latest 50 ended jobs for 30 days, and unfinished
ones for 90.

With --in-cluster, the confirmed plan and your config are in the Job's pod
template, which nobody can change, and the journal supplies only progress. The
next pod resumes at once after an eviction, or when the Lease has lapsed after
a crash. It needs a Linux node with no taints. If the job fails, so does the
Job; resume it from a laptop. A finished Job is deleted after 7 days. A job on
several clusters runs in the first, and the others need Entra ID. A sweep with
a managementContext is refused, as is a plan of over 900 KiB.`

const jobShowHelp = `When a job ends, it reads its targets again, waiting out faults for up to 2
minutes, or 15 seconds after a failure or a cancel. A target that could not be
read is held. So is one that no longer needs the work, such as a machine that
recovered before its repair, but that fails nothing.

With -o csv there is a row for each target. In JSON, result is null until the
job ends. It then has the names under done, held and notStarted, the unread
ones again under unknown, and the reasons under targets.`

const jobResumeHelp = `It reads the fleet again, and takes only what is left. Skipped machines are
taken once the job has ended with nothing else left.

A job that a live process is running elsewhere is refused: ask for job handover
first. One that a process holds paused goes on in that process. One whose
process has died is taken over when its Lease lapses, or at once on the same
machine. If that process was only asleep, it wakes to find that it may not
write.

To take over a job you must reach all its clusters, under any context names.
Its clusters, pools, templates and orphan rules are checked against your own
config and reads, and each write to Azure must lie within those clusters. An
earlier bypass does not carry over. The job drains, deletes or reimages only
machines that the take-over's plan listed, and new machines of a pool to which
it adds some. A scale set's instances have no tags, so one that someone else
adds meanwhile passes for the job's own. Whoever may write the journal can
still make the job skip or repeat its work.`

const jobCancelHelp = `A cancel that is interrupted goes on at the next resume. If Azure says that the
pool or the cluster no longer exists, it clears the job from any Nodes that are
left, and ends. If another job holds a pool that this one changed, it fails at
once and names that job. It waits for a server that is down or a login that has
expired.`

const jobBypassHelp = `It applies to that one pod, and not to a later pod of its name. If two clusters
of the job have a pod of that name, write it as cluster/namespace/name.

It works only on the machine that runs the job, since sending it through the
cluster would lend you the runner's right to delete pods.`
