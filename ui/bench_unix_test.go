//go:build unix

package ui

import (
	"runtime/debug"
	"syscall"
	"testing"
	"time"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// A quiet cluster still reports every five seconds that its watches are alive.
func BenchmarkTargetCPUAtRest(b *testing.B) {
	liveConsole(b, 5_000, 5*time.Second)
	debug.FreeOSMemory()
	for b.Loop() {
		began, used := time.Now(), cpuTime(b)
		time.Sleep(15 * time.Second)
		percent := 100 * float64(cpuTime(b)-used) / float64(time.Since(began))
		if b.ReportMetric(percent, "%cpu"); percent >= 3 {
			b.Errorf("%.1f%% of a core at rest; the target is under 3%%", percent)
		}
	}
}
