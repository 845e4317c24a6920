package themes

import (
	"image/color"

	"github.com/charmbracelet/x/ansi"
)

// builtin is a built-in theme. It has its own sixteen-colour palette because
// rounding the others to sixteen colours can give two meanings the same one.
type builtin struct {
	name                 string
	dark, light, sixteen Palette
}

var builtins = []builtin{
	{"auto", dark, light, sixteen},
	{"dark", dark, dark, sixteen},
	{"light", light, light, sixteen},
	{"high-contrast", contrastDark, contrastLight, emphatic(sixteen)},
	{"colorblind", colorblindDark, colorblindLight, colorblindSixteen},
	{"monochrome", monochrome, monochrome, monochrome},
}

type hues struct{ muted, accent, border, good, busy, warning, danger, marked, selection color.Color }

func (h hues) palette() Palette {
	return Palette{
		Muted:    {Foreground: h.muted, Faint: h.muted == nil},
		Accent:   {Foreground: h.accent, Bold: true},
		Border:   {Foreground: h.border, Faint: h.border == nil},
		Heading:  {Bold: true},
		Key:      {Foreground: h.accent, Bold: true},
		Good:     {Foreground: h.good},
		Busy:     {Foreground: h.busy},
		Warning:  {Foreground: h.warning, Bold: h.warning == nil},
		Danger:   {Foreground: h.danger, Bold: true},
		Marked:   {Foreground: h.marked, Bold: true, Underline: h.marked == nil},
		Selected: {Background: h.selection, Reverse: h.selection == nil},
		Badge:    {Foreground: h.accent, Bold: true, Reverse: true},
	}
}

func emphatic(palette Palette) Palette {
	palette[Muted].Faint, palette[Border].Faint = false, false
	palette[Heading].Underline, palette[Warning].Bold = true, true
	palette[Selected] = Style{Reverse: true, Bold: true}
	return palette
}

func rgb(hex uint32) color.Color {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

var (
	dark = hues{
		muted: rgb(0x8b94a7), accent: rgb(0x7aa2f7), border: rgb(0x4b5370), good: rgb(0x8fd18a), busy: rgb(0x6fd3e8),
		warning: rgb(0xe8b863), danger: rgb(0xff7a8a), marked: rgb(0xd2a6ff), selection: rgb(0x2a3350),
	}.palette()
	light = hues{
		muted: rgb(0x5f6878), accent: rgb(0x1f5fd0), border: rgb(0xa5adbd), good: rgb(0x1a7432), busy: rgb(0x046d85),
		warning: rgb(0x8f5a00), danger: rgb(0xc21f35), marked: rgb(0x7d3bd1), selection: rgb(0xdfe8fa),
	}.palette()
	sixteen = hues{
		accent: ansi.BrightBlue, good: ansi.Green, busy: ansi.Cyan, warning: ansi.Yellow, danger: ansi.Red, marked: ansi.Magenta,
	}.palette()

	contrastDark = emphatic(hues{
		muted: rgb(0xdadada), accent: rgb(0x87d7ff), border: rgb(0xffffff), good: rgb(0x5fff5f), busy: rgb(0x00ffff),
		warning: rgb(0xffff00), danger: rgb(0xff8787), marked: rgb(0xffafff),
	}.palette())
	contrastLight = emphatic(hues{
		muted: rgb(0x303030), accent: rgb(0x0000af), border: rgb(0x000000), good: rgb(0x005f00), busy: rgb(0x005068),
		warning: rgb(0x6b3d00), danger: rgb(0xa00000), marked: rgb(0x5f0087),
	}.palette())

	// Good and bad lie on the blue-to-orange axis, which red-green colour blindness leaves intact.
	colorblindDark = hues{
		muted: rgb(0x949494), accent: rgb(0xc6d4ff), border: rgb(0x585858), good: rgb(0x56b4e9), busy: rgb(0xe4e4e4),
		warning: rgb(0xf0e442), danger: rgb(0xff8533), marked: rgb(0xe0a0c8), selection: rgb(0x303030),
	}.palette()
	colorblindLight = hues{
		muted: rgb(0x666666), accent: rgb(0x332288), border: rgb(0xa8a8a8), good: rgb(0x0068a8), busy: rgb(0x303030),
		warning: rgb(0x756800), danger: rgb(0xb04400), marked: rgb(0x94346e), selection: rgb(0xe8e8e8),
	}.palette()
	colorblindSixteen = hues{
		accent: ansi.Cyan, good: ansi.BrightBlue, busy: ansi.Cyan, warning: ansi.Yellow, danger: ansi.BrightMagenta,
	}.palette()

	monochrome = hues{}.palette()
)
