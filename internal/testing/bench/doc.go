// Package bench measures the built console beside k9s, against a real API
// server that holds a large cluster. It runs only with the bench build tag, on
// Linux. docs/performance.md gives the method.
package bench
