package chaos

import (
	"fmt"
	"testing"
)

// TestSeedsThatFoundAFault keeps those beyond make test's share in it.
func TestSeedsThatFoundAFault(t *testing.T) {
	for _, seed := range []int{368, 430, 729, 2608, 3495, 4016, 4112, 4621, 4910, 4927, 5004, 5048, 5580, 5682, 6553, 8075, 8509, 8679, 9338} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			runShift(t, seed, &counts{of: map[string]int{}})
		})
	}
	// These need the kinds of job that TestTwoOperators adds to them.
	for _, seed := range []int{830, 1858, 2446, 3531, 3947, 4778, 5811, 6003, 6443, 9708} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			runShift(t, seed, &counts{of: map[string]int{}}, extraKinds(seed)...)
		})
	}
}
