package sim_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

func TestDemoStarts(t *testing.T) {
	began := time.Now()
	w, err := sim.Start(t.Context(), scenario.Demo(), sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	t.Log(time.Since(began), len(w.VMs("")))
	if _, err := config.Parse("config.yaml", w.ConfigYAML()); err != nil {
		t.Fatal(err)
	}
}
