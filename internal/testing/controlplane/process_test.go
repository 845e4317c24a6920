package controlplane

import (
	"strings"
	"testing"
)

func TestMissingBinariesNameTheRemedy(t *testing.T) {
	t.Setenv("FLEETTUI_CONTROL_PLANE", t.TempDir())
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "make controlplane") {
		t.Errorf("got %v", err)
	}
}
