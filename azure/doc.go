// Package azure reads and changes the fleet's resources through Azure Resource
// Manager. A Client has one driver for each kind of pool, and converts the SDK's
// types to the model's. Package graph feeds the model, and every request goes
// through package pipeline.
package azure
