//go:build e2e

package upgrade_test

import (
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestE2ERollouts(t *testing.T) {
	t.Parallel()
	for _, c := range kubernetesCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.test(t, rig.Real(t, c.world).Rig)
		})
	}
}
