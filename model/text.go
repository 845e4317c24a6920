package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/charmbracelet/x/ansi"
)

// Clean makes outside text safe for one line of a terminal: escape sequences,
// control characters and direction overrides go, and line breaks become spaces.
func Clean(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafeRune) {
		return text
	}
	text = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ", "\t", " ").Replace(strings.ToValidUTF8(text, "\uFFFD"))
	return strings.Map(func(r rune) rune {
		if unsafeRune(r) {
			return -1
		}
		return r
	}, ansi.Strip(text))
}

func unsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Count is a number with its noun: "1 pod", "3 pods", "2 addresses".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Short is a duration in the fewest words that still inform: 45s, 2m10s, 14m, 3h, 41d.
func Short(d time.Duration) string {
	seconds := int(max(d, 0).Round(time.Second).Seconds())
	minutes, hours := seconds/60, seconds/3600
	switch {
	case minutes == 0:
		return fmt.Sprintf("%ds", seconds)
	case minutes < 10 && seconds%60 != 0:
		return fmt.Sprintf("%dm%ds", minutes, seconds%60)
	case hours == 0:
		return fmt.Sprintf("%dm", minutes)
	case hours < 3 && minutes%60 != 0:
		return fmt.Sprintf("%dh%dm", hours, minutes%60)
	case hours < 48:
		return fmt.Sprintf("%dh", hours)
	}
	return fmt.Sprintf("%dd", hours/24)
}

// List joins up to limit of the items with commas, and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Nearest is the candidate that word is most likely a misspelling of, or "".
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, limit := "", min(len(word)/3+1, 4)+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap >= limit || -gap >= limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); distance < limit && distance < len(word) {
			best, limit = candidate, distance
		}
	}
	return best
}

// Secret is text that prints and marshals as a placeholder. Convert it to a
// string only where it is sent.
type Secret string

func (Secret) String() string { return "(secret)" }

// GoString keeps the text out of %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText keeps the text out of journals and logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ContainsFold reports whether the list has the text, ignoring case.
func ContainsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}

// AppendNew adds each item, unless it is empty or the list has it.
func AppendNew[T comparable](list []T, items ...T) []T {
	var empty T
	for _, item := range items {
		if item != empty && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Map converts each item. The result is never nil.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
