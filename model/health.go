package model

import (
	"slices"
	"strings"
	"time"
)

// The availability states of a VM in Resource Health.
const (
	HealthAvailable   = "Available"
	HealthUnavailable = "Unavailable"
)

// HealthReport is one row of Resource Health: a VM's availability, or an annotation that says why it changed.
type HealthReport struct {
	VM   ID
	Time time.Time // zero if Azure's is missing or malformed

	State    string // of an availability status
	Previous string

	Annotation string // such as VirtualMachineHostCrashed
	Reason     string
	Context    string // who began it: Platform Initiated, Customer Initiated or VM Initiated, in varying spellings
}

// Health is what Resource Health says of one VM, oldest first. Empty is unknown.
type Health []HealthReport

// Status is the latest availability status, or the zero report.
func (h Health) Status() HealthReport {
	for _, report := range slices.Backward(h) {
		if report.State != "" {
			return report
		}
	}
	return HealthReport{}
}

// Since leaves out what predates a VM, which is about an earlier one with the same ID.
func (h Health) Since(created time.Time) Health {
	earlier := func(r HealthReport) bool { return !r.Time.IsZero() && r.Time.Before(created) }
	if !slices.ContainsFunc(h, earlier) {
		return h
	}
	return slices.DeleteFunc(slices.Clone(h), earlier)
}

// routine reports whether it is what most running VMs have: up, since they were allocated or since someone asked.
func (r HealthReport) routine() bool {
	return r.State == HealthAvailable || strings.HasPrefix(r.Context, "Customer") || strings.HasPrefix(r.Annotation, "VirtualMachineAllocated")
}

// Flagged reports whether Resource Health or a Node condition may have a problem to report. It spares the search for a cause on most machines.
func (m *Machine) Flagged() bool {
	return slices.ContainsFunc(m.Health, func(r HealthReport) bool { return m.Phase != PhaseRunning || !r.routine() }) ||
		m.Node != nil && slices.ContainsFunc(m.Node.Conditions, func(c Condition) bool {
			return c.Type != "Ready" && (c.Status == "True") != (c.Type == ConditionNodeHealthy)
		})
}

// ConditionNodeHealthy is AKS's verdict on a Node. Unlike node-problem-detector's conditions, False is bad.
const ConditionNodeHealthy = "kubernetes.azure.com/NodeHealthy"
