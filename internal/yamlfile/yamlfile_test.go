package yamlfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/fleettui/fleettui/internal/yamlfile"
)

type pool struct {
	Name    string            `yaml:"name"`
	Version string            `yaml:"version"`
	Zones   []string          `yaml:"zones"`
	Count   int               `yaml:"count"`
	Spot    bool              `yaml:"spot"`
	Chance  float64           `yaml:"chance"`
	Wait    *time.Duration    `yaml:"wait"`
	Tags    map[string]string `yaml:"tags"`
}

type file struct {
	Theme string `yaml:"theme"`
	Pools []pool `yaml:"pools"`
}

const sample = `# café
pools:
  - name: no
    version: 1.30
    zones: [1, "2", 03]
    count: 010
    spot: Yes
    chance: 1
    wait: 2d
    tags: {on: 2026-01-31, cost: 1e3, empty: }
`

func TestEverySpellingOfAFileReadsAlike(t *testing.T) {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(sample, "\n", "\r\n"))
		return text
	}
	want := file{Theme: "kept", Pools: []pool{{
		Name: "no", Version: "1.30", Zones: []string{"1", "2", "03"}, Count: 10, Spot: true, Chance: 1, Wait: new(48 * time.Hour),
		Tags: map[string]string{"on": "2026-01-31", "cost": "1e3", "empty": ""},
	}}}
	for name, text := range map[string]string{
		"plain":                        sample,
		"byte order mark":              "\ufeff" + sample,
		"CRLF":                         strings.ReplaceAll(sample, "\n", "\r\n"),
		"CRLF twice":                   strings.ReplaceAll(sample, "\n", "\r\r\n"),
		"UTF-16, big-endian, unmarked": utf16(unicode.BigEndian, unicode.IgnoreBOM),
		"CR":                           strings.ReplaceAll(sample, "\n", "\r"),
		"UTF-16":                       utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, big-endian":           utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16, unmarked":             utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"document marks":               "---\n" + sample + "---\n",
		"quoted number":                strings.Replace(sample, "010", `"10"`, 1),
	} {
		got := file{Theme: "kept"}
		if _, err := yamlfile.Parse(name, []byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	var got file
	text := "pools:\n- &base {count: &n 03, zones: [1]}\n- {<<: *base, name: b, version: *n, zones: [2]}\n"
	if _, err := yamlfile.Parse("f", []byte(text), &got); err != nil {
		t.Fatal(err)
	}
	if want := (pool{Name: "b", Version: "03", Count: 3, Zones: []string{"2"}}); !reflect.DeepEqual(got.Pools[1], want) {
		t.Errorf("got %+v, want %+v", got.Pools[1], want)
	}
}

func TestMistakesNameTheLineAndTheRemedy(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range [][2]string{
		{"pools:\n- nane: a", `f: line 2: pools[0]: unknown key "nane"; did you mean "name"?`},
		{"colour: a", `unknown key "colour"; use one of theme, pools`},
		{"\"\\e[2J\": a", `unknown key "\x1b[2J"`},
		{"theme: a\n\ntheme: b", `line 3: the key "theme" is also on line 1`},
		{"theme: a\n---\ntheme: b", "line 2: a second document"},
		{"pools:\n- count: 2.5", `line 2: pools[0].count: "2.5" is not a whole number`},
		{"pools:\n- spot: maybe", "not true or false"},
		{"pools:\n- spot:", "has no value"},
		{"```yaml\ntheme: a\n```", "this is not valid YAML"},
		{"pools:\n- wait: 30", "not a duration"},
		{"pools:\n- zones: 1", "expected a list"},
		{"pools:\n-\n", "line 2: pools[0]: this item is empty"},
		{"pools:\n- {<<: {nane: a}}", `unknown key "nane"`},
		{"just text", "expected keys with values"},
		{"theme: {{ x }}", "expected a single value"},
		{"theme: !dark", "quote a value that starts with !"},
		{"theme: “dark”", "straight quotes"},
		{"pools:\n\t- name: a", "line 2: this is not valid YAML"},
		{`theme: "C:\Users\me"`, "single quotes"},
		{"theme: a: b", "not valid YAML"},
		{"theme: a\n# caf\xe9", "check that it is UTF-8 text"},
		{"theme: a\x1a", "control characters"},
		{"\xff\xfe\x00\x00t\x00\x00\x00", "check that it is UTF-8 text"},
		{"\xff\xfet\x00h", "incomplete UTF-16"},
		{"\x1f\x8b\x08\x00", "check that it is UTF-8 text"},
		{strings.Repeat("[", 20_000), "exceeded max depth"},
		{"{" + strings.Repeat("a,", 5001) + "}", "too many values"},
		{bomb, "with aliases expanded"},
		{"pools: &a [*a]", "inside its own anchor"},
		{"pools:\n" + strings.Repeat("- x: 1\n", 25), "and 5 more"},
	} {
		_, err := yamlfile.Parse("f", []byte(c[0]), &file{})
		if _, ok := errors.AsType[yamlfile.Mistakes](err); !ok || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestTheCallersMistakesGetTheNearestLine(t *testing.T) {
	parsed, err := yamlfile.Parse("f", []byte(sample), &file{})
	if err != nil {
		t.Fatal(err)
	}
	parsed.Refuse("pools[0].count", "too many")
	parsed.Refuse("pools[0].image", "missing")
	if got, want := parsed.Err().Error(), "f: line 3: pools[0].image: missing\nf: line 6: pools[0].count: too many"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yaml")
	if _, err := yamlfile.Read(path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, make([]byte, 4<<20+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := yamlfile.Read(path); err == nil || !strings.Contains(err.Error(), "larger than 4 MiB") {
		t.Errorf("a huge file: %v", err)
	}
	if err := os.WriteFile(path, []byte("# nothing\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	data, err := yamlfile.Read(path)
	if err == nil {
		_, err = yamlfile.Parse(path, data, &file{})
	}
	if err != nil {
		t.Errorf("a file of comments: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("pools: [&a {name: b}, {<<: [*a, *a]}]")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := yamlfile.Parse("f", []byte(text), &file{})
		if _, ok := errors.AsType[yamlfile.Mistakes](err); err != nil && (!ok || strings.ContainsAny(err.Error(), "\x1b\r\a")) {
			t.Errorf("got %q", err)
		}
	})
}
