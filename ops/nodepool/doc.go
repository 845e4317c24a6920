// Package nodepool reads and counts one pool for plans and jobs: its machines as Azure and the
// API server have them now, what others have changed since a plan, and its recorded count.
// It also holds the checks that every plan for a pool shares.
package nodepool
