// Package model holds the fleet as plain values: what Azure and each cluster
// report, and the machines and pools that they add up to.
//
// It does no I/O and holds no SDK or Kubernetes API types. Values reached
// through a pointer are shared between goroutines and never changed in place.
package model
