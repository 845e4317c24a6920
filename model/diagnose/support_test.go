package diagnose

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

func TestANoticeThatOutlivesItsUpgradeIsPassedOver(t *testing.T) {
	facts := model.VersionFacts{SupportEnds: map[model.ID]time.Time{"/prod": time.Date(2026, 12, 5, 0, 0, 0, 0, time.UTC)}}
	for version, want := range map[string]string{"1.34.3": "2026-12-05", "1.35.1": "2027-03-31"} {
		if last, _ := supportEnd(facts, &model.AKSCluster{ID: "/prod", Version: version}); last.Format(time.DateOnly) != want {
			t.Errorf("support for %s ends on %s, want %s", version, last, want)
		}
	}
}
