//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// clockTick is the unit of the CPU times in /proc.
const clockTick = 10 * time.Millisecond

// procFields splits what follows the last marker in a file under /proc.
func procFields(t *testing.T, path, marker string) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	at := strings.LastIndex(string(content), marker)
	if at < 0 {
		t.Fatalf("%s has no %q", path, marker)
	}
	return strings.Fields(string(content[at+len(marker):]))
}

func sum(t *testing.T, numbers ...string) (total int64) {
	t.Helper()
	for _, number := range numbers {
		value, err := strconv.ParseInt(number, 10, 64)
		check(t, err)
		total += value
	}
	return total
}

// peakMegabytes is the most memory that a process has had resident.
func peakMegabytes(t *testing.T, pid int) float64 {
	return float64(sum(t, procFields(t, fmt.Sprintf("/proc/%d/status", pid), "VmHWM:")[0])<<10) / 1e6
}

// processTime is a process's user and system CPU time.
func processTime(t *testing.T, pid int) time.Duration {
	fields := procFields(t, fmt.Sprintf("/proc/%d/stat", pid), ")")
	return time.Duration(sum(t, fields[11], fields[12])) * clockTick
}

// machineTime is the user, nice and system CPU time of all cores.
func machineTime(t *testing.T) time.Duration {
	return time.Duration(sum(t, procFields(t, "/proc/stat", "cpu ")[:3]...)) * clockTick
}

// percentOfCore watches a CPU clock for a while.
func percentOfCore(window time.Duration, clock func() time.Duration) float64 {
	began, before := time.Now(), clock()
	time.Sleep(window)
	return 100 * float64(clock()-before) / float64(time.Since(began))
}

// awaitQuiet keeps the API server's work for one run out of the next.
func awaitQuiet(t *testing.T) {
	const quiet = 40 // above what keepBusy takes
	var busy float64
	for deadline := time.Now().Add(*quietLimit); ; {
		if busy = percentOfCore(time.Second/2, func() time.Duration { return machineTime(t) }); busy < quiet {
			return
		}
		if time.Now().After(deadline) {
			t.Logf("warning: starting while the machine uses %.0f%% of a core, which slows this run", busy)
			return
		}
	}
}
