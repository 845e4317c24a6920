// Package ops plans changes to the fleet and runs them as jobs.
//
// A Request becomes a Plan, which writes nothing. Starting a Plan makes a
// journal and runs the kind's Run function, which reads state, records its
// intent through Job.Do and then writes. Run is called afresh after every
// pause, failure or crash, so resuming is the ordinary path.
//
// Each kind of job has a sub-package. They reach Azure and the clusters only
// through the interfaces here.
package ops
