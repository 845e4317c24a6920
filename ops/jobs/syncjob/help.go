package syncjob

const help = `It works on pools that the config declares, and drains nothing. Tags go to an
AKS machine through AKS; to a standalone VM, its NIC and its extensions; or to
a scale set, and in a Flexible set to each VM too.

It removes only what fleettui applied before, and overwrites someone else's
value for a declared key. Machines that are being created or deleted, or that
have failed, are left alone. A new NoExecute taint stops pods at once, whatever
their PDBs.

A machine that cannot be updated holds up no other. The job fails at its end,
and a resume tries that machine again. Cancel undoes nothing.`
