// Package model holds the fleet as plain values: what Azure and each cluster
// report, the join of the two, and the store that keeps it current.
//
// It does no I/O and holds no SDK or Kubernetes API types. Values reached
// through a pointer are shared between goroutines and never changed in place.
package model
