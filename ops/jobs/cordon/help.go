package cordon

const uncordonHelp = `It lifts anyone's cordon, and the plan says whose it is. It refuses a node that
a running job holds.

For --abandoned, a job is gone when it has no live Lease and no journal that
can be resumed, here or in the cluster. Cordons that were meant to stay, as
after cordon or a finished drain, are kept.`
