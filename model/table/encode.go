package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"sigs.k8s.io/yaml"

	"github.com/fleettui/fleettui/model"
)

// Format is a form of output, as -o names it.
type Format string

// The formats.
const (
	FormatTable Format = "table"
	FormatWide  Format = "wide"
	FormatJSON  Format = "json"
	FormatYAML  Format = "yaml"
	FormatCSV   Format = "csv"

	FormatName     Format = "name"
	FormatMarkdown Format = "markdown"
)

// Formats lists every format.
var Formats = []Format{FormatTable, FormatWide, FormatJSON, FormatYAML, FormatCSV, FormatName, FormatMarkdown}

// ParseFormat reads a format's name. Empty is the table.
func ParseFormat(name string) (Format, error) {
	if name == "" {
		return FormatTable, nil
	}
	if format := Format(strings.ToLower(name)); slices.Contains(Formats, format) {
		return format, nil
	}
	return "", fmt.Errorf("%q is not an output format; use table, wide, json, yaml, csv, name or markdown", name)
}

// Encode writes the rows. JSON and YAML hold the sources, and Markdown those that are not live.
func (t *Table[R]) Encode(w io.Writer, format Format, rows []R, sources []model.Source, now time.Time) error {
	return t.encode(w, format, true, rows, sources, now)
}

// EncodeRows is Encode without the column headings. A table, CSV and names then have one line for each row.
func (t *Table[R]) EncodeRows(w io.Writer, format Format, rows []R, sources []model.Source, now time.Time) error {
	return t.encode(w, format, false, rows, sources, now)
}

func (t *Table[R]) encode(w io.Writer, format Format, headers bool, rows []R, sources []model.Source, now time.Time) error {
	switch format {
	case FormatJSON, FormatYAML:
		return EncodeValue(w, format, listing{t.items(rows), model.Map(sources, sourceItemOf)})
	case FormatCSV:
		return t.encodeCSV(w, headers, rows)
	case FormatMarkdown:
		return t.encodeMarkdown(w, headers, rows, sources, now)
	case FormatName:
		var out bytes.Buffer
		for _, row := range rows {
			out.WriteString(t.NameOf(row) + "\n")
		}
		_, err := out.WriteTo(w)
		return err
	case FormatTable, FormatWide:
	}
	return t.encodeText(w, format == FormatWide, headers, rows, now)
}

type listing struct {
	Items   []any        `json:"items"`
	Sources []sourceItem `json:"sources"`
}

type sourceItem struct {
	Name    string            `json:"name"`
	State   model.SourceState `json:"state"`
	Error   string            `json:"error"`
	Updated time.Time         `json:"updated,omitzero"`
	Note    string            `json:"note,omitempty"`
}

func sourceItemOf(s model.Source) sourceItem {
	return sourceItem{s.Name(), s.State, s.Error, s.Updated.UTC(), s.Note}
}

// EncodeValue writes a value as YAML, or else as JSON, with nothing in it that a terminal would obey.
func EncodeValue(w io.Writer, format Format, value any) error {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON escapes only the first 32 control characters by itself.
	out := make([]byte, 0, raw.Len())
	for _, r := range raw.String() {
		switch {
		case r < unicode.MaxASCII:
			out = append(out, byte(r))
		case format == FormatYAML && unicode.Is(unicode.Bidi_Control, r): // YAML would unescape these
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == 0xfffe || r == 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, string(r)...)
		}
	}
	if format == FormatYAML {
		var err error
		if out, err = yaml.JSONToYAML(out); err != nil {
			return err
		}
	}
	_, err := w.Write(out)
	return err
}

// encodeCSV writes every column, in full, with times as RFC 3339.
func (t *Table[R]) encodeCSV(w io.Writer, headers bool, rows []R) error {
	records := model.Map(rows, func(row R) []string {
		return model.Map(t.Columns, func(column Column[R]) string { return column.fullText(row) })
	})
	if headers {
		return EncodeRecords(w, t.Fields(), records)
	}
	return writeCSV(w, records)
}

// EncodeRecords writes a heading and rows of outside text as CSV.
func EncodeRecords(w io.Writer, heading []string, rows [][]string) error {
	return writeCSV(w, slices.Concat([][]string{heading}, rows))
}

func writeCSV(w io.Writer, rows [][]string) error {
	return csv.NewWriter(w).WriteAll(model.Map(rows, func(row []string) []string { return model.Map(row, csvCell) }))
}

// csvCell is outside text that no spreadsheet will take for a formula.
func csvCell(text string) string {
	text = model.Clean(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}

// encodeText aligns the columns by their width on a terminal. The wide form abbreviates nothing.
func (t *Table[R]) encodeText(w io.Writer, wide, headers bool, rows []R, now time.Time) error {
	columns := t.Shown(wide)
	lines, widths := make([][]string, 1+len(rows)), make([]int, len(columns))
	for i, column := range columns {
		if wide {
			column.Short = nil
		}
		lines[0] = append(lines[0], column.Header())
		for n, row := range rows {
			lines[1+n] = append(lines[1+n], column.Cell(row, now).Text)
		}
		for _, line := range lines {
			widths[i] = max(widths[i], ansi.StringWidth(line[i]))
		}
	}
	if !headers {
		lines = lines[1:]
	}
	const gap = 3
	var out bytes.Buffer
	for _, line := range lines {
		last := len(line) - 1
		for i, text := range line[:last] {
			out.WriteString(text + strings.Repeat(" ", widths[i]-ansi.StringWidth(text)+gap))
		}
		out.WriteString(line[last] + "\n")
	}
	_, err := out.WriteTo(w)
	return err
}
