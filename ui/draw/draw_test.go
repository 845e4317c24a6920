package draw

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fleettui/fleettui/themes"
)

func anyLine(t *rapid.T) Line {
	var line Line
	for _, text := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("ab  -東🚀é●")), 0, 40, -1), 0, 4).Draw(t, "spans") {
		line = line.Add(themes.Good, text)
	}
	return line
}

func TestLinesNeverOutgrowTheirRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line, width := anyLine(t), rapid.IntRange(0, 60).Draw(t, "width")
		original := line.String()
		for name, fitted := range map[string]Line{"Fit": line.Fit(width), "Elide": line.Elide(width).Fit(width), "Spread": Spread(line, line, width)} {
			if got := Width(fitted.String()); got != width {
				t.Fatalf("%s gives %d cells, want %d: %q", name, got, width, fitted)
			}
		}
		if line.String() != original {
			t.Fatalf("the line changed from %q to %q", original, line)
		}
	})
}

func TestWrappingLosesOnlySpaces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line, width := anyLine(t), rapid.IntRange(8, 60).Draw(t, "width")
		joined := ""
		for _, row := range line.Wrap(width, 2) {
			if joined += row.String(); row.Width() > width {
				t.Fatalf("%q is wider than %d", row, width)
			}
		}
		if got, want := strings.ReplaceAll(joined, " ", ""), strings.ReplaceAll(line.String(), " ", ""); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestElideKeepsBothEndsOfAName(t *testing.T) {
	if got := Plain("aks-general-12345678-vmss00000a").Elide(16).String(); got != "aks-gen…ss00000a" {
		t.Errorf("got %q", got)
	}
}

func TestABarIsEmptyOrFullOnlyAtItsEnds(t *testing.T) {
	for fraction, want := range map[float64]string{0: "░░░░", 0.01: "█░░░", 0.5: "██░░", 0.99: "███░", 1: "████", 7: "████"} {
		if got := Bar(themes.Good, fraction, 4).String(); got != want {
			t.Errorf("%v gives %s, want %s", fraction, got, want)
		}
	}
}
