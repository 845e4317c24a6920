//go:build e2e

package upgrade_test

import (
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestE2EHostedNodesAreLeftOut(t *testing.T) {
	t.Parallel()
	hostedNodesAreLeftOut(t, rig.Real(t, hostedWorld).Rig)
}
