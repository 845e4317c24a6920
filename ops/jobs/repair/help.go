package repair

const help = `It replaces one machine at a time, starting with those that serve nothing. Each
is read again at its turn, and stays if it has recovered. These are due:

- A Node that has been NotReady, or has had KernelDeadlock, ReadonlyFilesystem,
  DiskPressure or NetworkUnavailable, for --unhealthy-for.
- A VM that is 20 minutes old and has no Node.
- A machine whose VM is gone. In a pool that AKS rolls, its Node must first
  have been NotReady for --unhealthy-for.

A NotReady node of AKS's also gets --aks-grace, since AKS's auto-repair takes
up to 10 minutes to notice it and an hour to reboot, reimage and redeploy it.
If a fault has no timestamp, repair watches it for a minute before it acts.

It never takes a stopped or deallocated VM, even an evicted spot VM; use
replace. Nor does it take a VM whose Node is unknown, a machine that a running
job holds, or a Node that another job has yet to remove. --max-unhealthy counts
machines that are not yet due, but not stopped ones or spot machines that have
lost their VM. The repair key of the config sets other defaults.

Cancel returns the pool to its count, and keeps finished replacements.

With --watch it looks every 30 seconds, and never removes a surplus:

- It holds the pool's Lease only while it changes something, and waits for
  other jobs and for an unfinished rollout.
- A failed replacement is undone, and tried again after 5 minutes, doubling up
  to an hour.
- It keeps the consent flags and the config that it started with.
- While too much of the pool is unhealthy, it changes nothing.
- job skip has it leave a machine alone for good.`
