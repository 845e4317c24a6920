// Package sweep finds what failed creates and dead machines leave behind, and deletes it.
//
// The live model nominates candidates. Direct reads of ARM and the API server
// make each one's case, and orphan.Case gives the verdict: once for the survey or
// the plan, and again just before the delete.
package sweep
