// Package azure reads and changes the fleet's Azure side.
//
// A Client speaks to Azure Resource Manager directly, with one driver for each
// kind of pool. A Poller feeds the model from Resource Graph. Every request of
// both passes through one pipeline, which paces it within Azure's rate limits,
// signs it, sends it once, and turns a failure into a classed model.Fault.
package azure
