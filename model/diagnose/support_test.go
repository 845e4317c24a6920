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

func TestAControlPlaneIsNotSaidToBeOutsideAKSBeforeAzureHasAnswered(t *testing.T) {
	for unknown, want := range map[bool]string{true: "Azure has not said whether AKS runs its control plane", false: "AKS does not run its control plane"} {
		if got := VersionsOf(&model.Snapshot{}, &model.Cluster{AKSUnknown: unknown}).SupportText(); got != want {
			t.Errorf("it says %q, want %q", got, want)
		}
	}
}
