// Package conformance holds one suite of tests for both Kubernetes back ends.
// It always runs against the embedded one, and with the e2e build tag against
// a real control plane too, which is what shows that its expectations are true.
package conformance
