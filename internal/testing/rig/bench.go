package rig

import "testing"

// Bench is Run for a benchmark.
func Bench(b *testing.B, scenarioYAML string, test func(*testing.T, *Rig)) {
	b.Helper()
	AsTest(b, func(t *testing.T) { Run(t, scenarioYAML, test) })
}

// AsTest runs a test within a benchmark, and fails the benchmark if it fails.
// Virtual time needs a *testing.T, which only the test runner can make.
func AsTest(b *testing.B, test func(*testing.T)) {
	b.Helper()
	matchAll := func(_, _ string) (bool, error) { return true, nil }
	if !testing.RunTests(matchAll, []testing.InternalTest{{Name: b.Name(), F: test}}) {
		b.FailNow()
	}
}
