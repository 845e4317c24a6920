package grow

import (
	"strings"
	"testing"
)

func TestLongPoolNamesShortenAndStayApart(t *testing.T) {
	long := strings.Repeat("Batch", 10)
	a, b := machineName(long+"a", "seed", longestMachineName), machineName(long+"b", "seed", longestMachineName)
	if len(a) != longestMachineName || a == b || a != strings.ToLower(a) || a != machineName(long+"a", "seed", longestMachineName) {
		t.Errorf("two long names became %s and %s", a, b)
	}
	if name := machineName("apps", "seed", longestMachineName); !strings.HasPrefix(name, "apps-") || name == machineName("apps", "other", longestMachineName) {
		t.Errorf("a short name became %s", name)
	}
}
