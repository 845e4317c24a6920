package draw

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func TestWrappingReadsEachCharacterAFewTimes(t *testing.T) {
	text, read, first := strings.Repeat(" слово", 5000), 0, firstGrapheme
	t.Cleanup(func() { firstGrapheme = first })
	firstGrapheme = func(rest string, method ansi.Method) (string, int) {
		read++
		return first(rest, method)
	}
	Plain(text).Wrap(76, 2)
	if count := utf8.RuneCountInString(text); read < count || read > 3*count {
		t.Errorf("it read %d characters to wrap %d", read, count)
	}
}

func BenchmarkWrap250KB(b *testing.B) {
	for name, word := range map[string]string{"ascii": "a word, ", "accents": "é word ", "unbroken": "abcdefgh"} {
		b.Run(name, func(b *testing.B) {
			text := strings.Repeat(word, 250_000/len(word))
			for b.Loop() {
				Plain(text).Wrap(76, 2)
			}
		})
	}
}

func TestWhatIsLeftOutIsMarked(t *testing.T) {
	parts := []Line{Plain("one"), Plain("two"), Plain("three")}
	for want, got := range map[string]Line{
		"one  two  three": Row(15, 2, parts...),
		"one  two …":      Row(14, 2, parts...),
		"╰─────── ↓ 2 more ─╯": Box{}.Around(parts, 20, 3)[2],
		"two":       Excerpt(parts[:2], 20, 2, Plain("more"))[1],
		"two… more": Excerpt(parts, 20, 2, Plain("more"))[1],
	} {
		if got.String() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Brief("a" + strings.Repeat("é", 5000)); len(got) > 1100 || !utf8.ValidString(got) || !strings.HasSuffix(got, "é…") {
		t.Errorf("Brief gives %d bytes, ending in %q", len(got), got[len(got)-8:])
	}
}
