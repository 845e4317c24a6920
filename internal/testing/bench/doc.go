// Package bench measures the built binary beside k9s and kubectl, against a real API
// server that holds a large cluster and a simulated tenant. It runs only with the bench
// build tag, on Linux. docs/performance.md gives the method.
package bench
