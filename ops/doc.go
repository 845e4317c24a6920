// Package ops plans changes to the fleet and runs them as jobs.
//
// A Request becomes a Plan, which writes nothing. Starting a Plan makes a
// journal and runs the kind's Run function, which reads state, records its
// intent through Job.Do and then writes. Run is called afresh after every
// pause, failure or crash, so resuming is the ordinary path.
//
// The kinds of job are under jobs, and the steps that they share under steps. They reach
// Azure and the clusters only through Cloud and Cluster. Package journal stores the records.
package ops
