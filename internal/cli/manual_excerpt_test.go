package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// elision is the line that stands for the output that a page leaves out.
const elision = "..."

// varying finds what differs from run to run: clock times, request IDs, countdowns and how long a job took.
var varying = regexp.MustCompile(`\d\d:\d\d:\d\d|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|after [\dhms.]+|\[\w+ to go\]`)

func sameLine(a, b string) bool {
	return varying.ReplaceAllString(a, "") == varying.ReplaceAllString(b, "")
}

// refresh returns the excerpt of output that the shown lines stand for. Each run of lines between
// elisions becomes the most alike run of output, in order. Lines that are still true are kept.
func refresh(shown, output []string) ([]string, error) {
	if !slices.Contains(shown, elision) {
		return keepTrue(shown, output), nil
	}
	var excerpt []string
	for at := 0; at < len(shown); {
		if shown[at] == elision {
			excerpt, at = append(excerpt, elision), at+1
			continue
		}
		run := shown[at:]
		if end := slices.Index(run, elision); end >= 0 {
			run = run[:end]
		}
		first, last := 0, len(output)-len(run)
		if at == 0 {
			last = min(last, 0)
		} else if at+len(run) == len(shown) {
			first = max(last, 0)
		}
		start, best := 0, 0.0
		for i := first; i <= last; i++ {
			if alike := likeness(run, output[i:]); alike > best {
				start, best = i, alike
			}
		}
		if best < 0.3 {
			return nil, fmt.Errorf("nothing there is like these lines, so pick others by hand:\n%s", strings.Join(run, "\n"))
		}
		excerpt = append(excerpt, keepTrue(run, output[start:start+len(run)])...)
		at, output = at+len(run), output[start+len(run):]
	}
	return excerpt, nil
}

func keepTrue(shown, output []string) []string {
	lines := slices.Clone(output)
	for i := range min(len(shown), len(lines)) {
		if sameLine(shown[i], lines[i]) {
			lines[i] = shown[i]
		}
	}
	return lines
}

// likeness is the share of words that the lines have in common with the start of output. A true match beats any share.
func likeness(lines, output []string) float64 {
	if slices.EqualFunc(lines, output[:len(lines)], sameLine) {
		return 2
	}
	shared, all := 0, 0
	for i, line := range lines {
		words, others := strings.Fields(line), strings.Fields(output[i])
		all += len(words) + len(others)
		for _, word := range words {
			if slices.Contains(others, word) {
				shared += 2
			}
		}
	}
	return float64(shared) / float64(max(all, shared, 1))
}

func TestAnExcerptFollowsTheOutput(t *testing.T) {
	output := strings.Split("Plan: drain a|pod one goes|pod two stays|03:00:09 drained a|Result: 1 drained", "|")
	for shown, want := range map[string]string{
		"Plan: drain a|...|Result: 1 drained": "Plan: drain a|...|Result: 1 drained",
		"...|03:00:01 drained a|...":          "...|03:00:01 drained a|...",
		"...|pod two goes away|...":           "...|pod one goes|...",
		"Plan: drain b|...|Result: 2 drained": "Plan: drain a|...|Result: 1 drained",
		"Plan: drain a":                       strings.Join(output, "|"),
		"pod one goes|...":                    "", // it is not the first line
		"...|pod one goes":                    "", // nor the last
		"...|Result: 1 drained|...|Plan:|...": "", // out of order
	} {
		got, err := refresh(strings.Split(shown, "|"), output)
		if strings.Join(got, "|") != want || (err != nil) != (want == "") {
			t.Errorf("%s became %q (%v), want %s", shown, got, err, want)
		}
	}
}
