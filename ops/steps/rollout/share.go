package rollout

import (
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/ops"
)

// Share is a number of machines, or a percentage of a pool.
type Share string

// ParseShare checks the value of a flag.
func ParseShare(flag, text string) (Share, error) {
	digits, percent := strings.CutSuffix(text, "%")
	if n, err := strconv.ParseUint(digits, 10, 20); err != nil || percent && n > 100 {
		return "", ops.Usagef("--%s %q is not a number of machines or a percentage up to 100; write it as 3 or 25%%", flag, text)
	}
	return Share(text), nil
}

// Up is the share of a pool, rounded up.
func (s Share) Up(pool int) int { return s.of(pool, 99) }

// Down is the share of a pool, rounded down.
func (s Share) Down(pool int) int { return s.of(pool, 0) }

func (s Share) of(pool, rounding int) int {
	digits, percent := strings.CutSuffix(string(s), "%")
	n, _ := strconv.Atoi(digits) // what is not a number counts as none
	if percent {
		return (n*pool + rounding) / 100
	}
	return n
}

// describe gives a whole number, with the percentage that it came from.
func (s Share) describe(whole int) string {
	if strings.HasSuffix(string(s), "%") {
		return strconv.Itoa(whole) + " (" + string(s) + ")"
	}
	return strconv.Itoa(whole)
}
