//go:build bench && linux

package bench

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// report renders one cluster's results, and the targets for its size, as Markdown. A missed target fails the test.
func report(t *testing.T, nodes int, results []result) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n%d nodes, %d pods; %d cores\n\n", nodes, nodes*podsPerNode, runtime.NumCPU())
	fmt.Fprintln(&out, "| Program | First rows | Pod counts | All pods | Peak memory | CPU at rest (busy) | Filter | Node change (slowest) |")
	fmt.Fprintln(&out, "|---|---|---|---|---|---|---|---|")
	for _, r := range results {
		memory, cpu := "-", "-"
		if r.stoppedAfter > 0 {
			memory = fmt.Sprintf("%.0f MB when stopped, after %s", r.peakMegabytes, brief(r.stoppedAfter))
		} else if r.peakMegabytes > 0 {
			memory, cpu = fmt.Sprintf("%.0f MB", r.peakMegabytes), fmt.Sprintf("%.1f%% (%.1f%%)", r.restCPU, r.busyCPU)
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s | %s | %s (%s) |\n",
			r.program, brief(r.firstRows), brief(r.podCounts), brief(r.synced), memory, cpu, brief(r.filter), brief(r.change), brief(r.slowestChange))
	}
	fmt.Fprintln(&out)

	ours, theirs := resultOf(results, fleettui), resultOf(results, k9s)
	if ours.change == 0 {
		return out.String()
	}
	target := func(met bool, format string, args ...any) {
		verdict := "met"
		if !met {
			verdict = "MISSED"
			t.Errorf("missed: "+format, args...)
		}
		fmt.Fprintf(&out, "- %s: %s\n", verdict, fmt.Sprintf(format, args...))
	}
	if wanted, ok := map[int]float64{1000: 4, 5000: 15}[nodes]; ok && theirs.firstRows > 0 {
		ratio := float64(theirs.firstRows) / float64(ours.firstRows)
		target(ratio >= wanted, "first rows %.0f times sooner than k9s (%.1f)", wanted, ratio)
	}
	if nodes == 1000 && theirs.peakMegabytes > 0 {
		ratio := theirs.peakMegabytes / ours.peakMegabytes
		target(ratio >= 8, "peak memory at most 1/8 of k9s's (1/%.1f)", ratio)
	}
	if nodes == 5000 {
		target(ours.peakMegabytes < 200, "peak memory under 200 MB")
		target(ours.busyCPU < 5, "CPU at 100 pod changes a second under 5%%")
	}
	if before := resultOf(results, earlier); before.change > 0 {
		rows, memory := float64(ours.firstRows)/float64(before.firstRows), ours.peakMegabytes/before.peakMegabytes
		target(rows <= 1.15 && memory <= 1.15, "first rows and peak memory within 15%% of the earlier build's (%.2f and %.2f times)", rows, memory)
	}
	target(ours.restCPU < 3, "CPU at rest under 3%%")
	target(ours.slowestChange <= 250*time.Millisecond, "a node change on screen within 250 ms")
	fmt.Fprintln(&out)
	return out.String()
}

// resultOf is empty for a program that was not run.
func resultOf(results []result, program string) result {
	if i := slices.IndexFunc(results, func(r result) bool { return r.program == program }); i >= 0 {
		return results[i]
	}
	return result{}
}

func brief(d time.Duration) string {
	switch {
	case d == 0:
		return "-"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
