package mend

const help = `Each machine is drained, and Compute acts on that one VM. The job lifts its own
cordon once the Node reports a new boot ID and has stayed Ready. Azure gives
the VM up to 15 minutes' notice of a restart, and 10 of a redeploy.

--max-unavailable counts every machine of the pool that is down, or that an
unfinished job keeps cordoned. Targets that are already down go first.

Use replace for the machines that are refused: an AKS node under lockdown or
that AKS is working on, one of Karpenter's, a stopped VM, and a standalone VM
that would be wiped, since its bootstrap token is gone. A wiped scale set
instance joins again only if the credential in its user data is still valid,
which fleettui cannot check.

If Azure fails the action, a resume sends it again. If the node is not back in
time, a resume only waits again. If Azure's answer is lost, the action is sent
again only when the VM has shown no sign of it for --notice-timeout. A node
that someone uncordons meanwhile is drained again. Azure cannot call an action
off, so cancel and skip wait for one that was sent.`

const reimageHelp = `The new OS disk has the same image version. The old one is lost, and perhaps
the temporary disk too. In all else it works as fleettui restart --help says.`

const redeployHelp = `Temporary and local disks are lost, and so is an ephemeral OS disk. In all else
it works as fleettui restart --help says.`
