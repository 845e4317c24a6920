//go:build e2e

package conformance

import (
	"fmt"
	"testing"

	"github.com/fleettui/fleettui/internal/controlplane"
)

func TestReal(t *testing.T) {
	cp := controlplane.ForTest(t, controlplane.Options{})
	for i, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			tc.run(newCluster(t, cp.Config(controlplane.Admin), fmt.Sprintf("case%d", i)))
		})
	}
}
