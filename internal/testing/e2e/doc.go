// Package e2e runs the built binary against a real control plane, under the RBAC that the project ships.
package e2e
