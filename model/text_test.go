package model_test

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func FuzzClean(f *testing.F) {
	for _, seed := range []string{"plain", "a\x1b[31mb", "\x1b]0;title\x07", "\u009b2J", "\u202eabc", "\xff\xfe", "a\r\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		clean := model.Clean(text)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("Clean(%q) = %q", text, clean)
		}
		modeltest.Equal(t, "cleaning twice", model.Clean(clean), clean)
	})
}

func TestWording(t *testing.T) {
	for duration, text := range map[time.Duration]string{
		-time.Second: "0s", 45 * time.Second: "45s", 130 * time.Second: "2m10s", 14 * time.Minute: "14m", 90 * time.Minute: "1h30m", 41 * 24 * time.Hour: "41d",
	} {
		modeltest.Equal(t, duration.String(), model.Short(duration), text)
	}
	modeltest.Equal(t, "count", model.Count(1, "pod")+", "+model.Count(2, "address"), "1 pod, 2 addresses")
	modeltest.Equal(t, "list", model.List([]string{"a", "b", "c"}, 2), "a, b and 1 more")
	modeltest.Equal(t, "nearest", model.Nearest("Clsuters", []string{"azure", "clusters"}), "clusters")
	modeltest.Equal(t, "nothing near", model.Nearest("xy", []string{"id", "ab"}), "")
}
