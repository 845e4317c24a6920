package themes

import (
	"image/color"
	"math"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

// contrast is the WCAG 2 contrast ratio.
func contrast(a, b color.Color) float64 {
	luminance := func(c color.Color) float64 {
		linear := func(channel uint32) float64 {
			v := float64(channel) / 0xffff
			if v <= 0.04045 {
				return v / 12.92
			}
			return math.Pow((v+0.055)/1.055, 2.4)
		}
		r, g, b, _ := c.RGBA()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}

func TestTextIsLegibleOnItsBackground(t *testing.T) {
	for name, least := range map[string]float64{"auto": 4.5, "colorblind": 4.5, "high-contrast": 7} {
		theme, err := Builtin(name)
		if err != nil {
			t.Fatal(err)
		}
		for isDark, background := range map[bool]color.Color{true: rgb(0x121212), false: rgb(0xffffff)} {
			for role, style := range theme.Palette(isDark, ManyColors) {
				if style.Foreground == nil || Role(role) == Border {
					continue
				}
				if got := contrast(style.Foreground, background); got < least {
					t.Errorf("%s, dark=%t: %s has contrast %.1f, want %.1f", name, isDark, roleNames[role], got, least)
				}
			}
		}
	}
}

func TestEveryThemeFitsTheTerminalsDepth(t *testing.T) {
	for _, name := range Names() {
		theme, _ := Builtin(name)
		for role, style := range theme.Palette(true, SixteenColors) {
			if _, basic := style.Foreground.(ansi.BasicColor); style.Foreground != nil && !basic || style.Background != nil {
				t.Errorf("%s: %s needs more than sixteen colours", name, roleNames[role])
			}
		}
		plain := theme.Palette(true, NoColor)
		for role, style := range plain {
			if style.Foreground != nil || style.Background != nil {
				t.Errorf("%s: %s has a colour under NO_COLOR", name, roleNames[role])
			}
		}
		if !plain[Selected].Reverse {
			t.Errorf("%s: the cursor row does not show without colour", name)
		}
	}
}

func TestAFileOverridesItsBase(t *testing.T) {
	theme, err := File{Base: "Light", Styles: map[string]string{"danger": "Underline #FF0000 on bright-white", "good": "34"}}.Theme()
	if err != nil {
		t.Fatal(err)
	}
	want := light
	want[Danger] = Style{Foreground: rgb(0xff0000), Background: ansi.BrightWhite, Underline: true}
	want[Good] = Style{Foreground: ansi.IndexedColor(34)}
	if got := theme.Palette(true, ManyColors); got != want {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestAFileReportsEveryMistake(t *testing.T) {
	_, err := File{Base: "solar", Styles: map[string]string{"dangr": "red", "good": "", "busy": "#12345", "key": "red on"}}.Theme()
	for _, want := range []string{`no theme "solar"`, `no role "dangr"`, "styles.good: it is empty", `styles.busy: "#12345"`, `must follow "on"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in: %v", want, err)
		}
	}
}
