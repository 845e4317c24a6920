// Package drain empties nodes. Every job that removes a machine uses it.
//
// Preflight and Inspect say what a drain would meet, by the rules of the
// eviction API, and write nothing. A Drainer does the work within a job. It
// decides each step from the cluster's state, so a drain that is called again
// after a pause or a crash goes on from where the node stands.
package drain
