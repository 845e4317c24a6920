// Package table describes the fleet's lists as typed columns, and filters,
// sorts and encodes their rows. The console and `get` share it.
//
// Tables hold no rows and are never changed, so they are safe for concurrent use.
package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Table describes a list of rows of type R.
type Table[R any] struct {
	Name    string      // plural, as `get` takes it
	Columns []Column[R] // fuzzy filters match the one called name, else the first
	// Key identifies a row, and stays the same while the row changes or moves.
	Key func(R) string
	// Item is the row's form in JSON and YAML.
	Item func(R) any
	// Labels and Tags are nil for rows that have none.
	Labels func(R) map[string]string
	Tags   func(R) model.Tags
	// LabelsUnknown and TagsUnknown, if set, say that a row's could not be read.
	LabelsUnknown, TagsUnknown func(R) bool
	// RowName, if set, replaces the default of NameOf.
	RowName func(R) string
	// NeedsAzure says that without Azure an empty list proves nothing.
	NeedsAzure bool
}

// Column is one column, and the filter field of the same name. It has Text,
// Number or Time. With both Text and Number, it shows the one and sorts by the other.
type Column[R any] struct {
	Name   string // in lower case
	Wide   bool   // shown only in wide mode
	Hidden bool   // never shown: it is there for filters, sorting and CSV
	// Priority says which columns a narrow screen drops: the highest first, and 0 never.
	Priority int
	// Feed, if set, is read only for the columns that name it, so `get` leaves it out when none of them is used.
	Feed model.Feed

	// Text is the value in full. It may be outside text, so show only what Cell returns.
	Text func(R) string
	// Short abbreviates Text for a screen.
	Short func(string) string
	// Compare orders Text, if that is not by letter.
	Compare func(a, b string) int
	// KeepCase sorts Text as it is spelled, where a lower-case copy of every value would cost too much.
	KeepCase bool

	Number func(R) (value float64, known bool)
	// Format writes Number, if that is not with all its digits. CSV has them all.
	Format func(float64) string
	// Percent says that Number is a fraction, shown as a percentage or a bar.
	Percent bool

	// Time is shown as an age, or as the time left if it lies ahead. Zero is unknown.
	Time func(R) time.Time

	// Unknown says that the row has a value which could not be read. It shows as ?, and no filter
	// can judge it. A Number beside it is a lower bound. MaybeNumber and its kin set this.
	Unknown func(R) bool
	// Values lists all that Text can be, if that is a closed set. A filter refuses any other.
	Values []string
	// Usual lists the known values of an open set, such as Azure's states. A filter refuses a near miss of one, unless it is in quotes.
	Usual []string
	// Alias is a second text by which filters find the row, as failed finds a job that shows as partly done.
	Alias func(R) string
	// Several says that Text and Alias may be comma-separated lists. Filters find the row by any
	// one item, and != leaves it out only if all of Text's match.
	Several   bool
	everyItem bool
	// Ordered says that Values run from least to greatest, so that < and > compare them.
	Ordered bool
	// Undecided says that Text is a word for "not known", such as the phase Unknown. It shows as
	// it is, but a filter that asks for another value cannot rule the row out.
	Undecided func(R) bool
	// Version finds in Text the version that < and > compare. A column called version needs none.
	Version func(text string) string

	Tone func(R) Tone

	// Before names the column that it is shown in front of. A new column goes last in the list, so that those of CSV keep their places.
	Before string

	per   string // of a cost: hour or month
	title string // in place of the name
}

// Tone is what the colour of a cell, or of a line of a plan, should mean.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Muted
	Good
	Busy
	Warning
	Danger
	Heading
)

// Cell is a value ready to be shown.
type Cell struct {
	Text     string // clean: "-" where there is no value, and "?" where it is unknown
	Tone     Tone
	Bar      bool // Fraction is known
	Fraction float64
}

// Header is the column's title.
func (c *Column[R]) Header() string {
	name := cmp.Or(c.title, c.Name)
	if _, key, found := strings.Cut(name, ":"); found {
		name = key[strings.LastIndexByte(key, '/')+1:]
	}
	return model.Clean(strings.ToUpper(name))
}

// Numeric reports whether the column's cells are numbers, which align right.
func (c *Column[R]) Numeric() bool { return c.Text == nil }

// Cell is the row's value at a moment.
func (c *Column[R]) Cell(row R, now time.Time) Cell {
	cell := Cell{Text: c.text(row, now)}
	if c.unknown(row) {
		return Cell{Text: model.Clean(cell.Text), Tone: Muted}
	}
	if c.Short != nil {
		cell.Text = c.Short(cell.Text)
	}
	if c.Percent {
		cell.Fraction, cell.Bar = c.Number(row)
	}
	switch cell.Text = model.Clean(cell.Text); {
	case cell.Text == "":
		cell.Text, cell.Tone = "-", Muted
	case c.Tone != nil:
		cell.Tone = c.Tone(row)
	case cell.Fraction >= 0.9:
		cell.Tone = Danger
	case cell.Fraction >= 0.75:
		cell.Tone = Warning
	}
	return cell
}

// text is the value in full, ? if it is unknown, or "" if there is none.
func (c *Column[R]) text(row R, now time.Time) string {
	if !c.unknown(row) {
		return c.knownText(row, now)
	}
	if c.Number != nil && !c.Percent {
		if _, bounded := c.Number(row); bounded {
			return c.knownText(row, now) + "+" + model.UnknownText
		}
	}
	return model.UnknownText
}

func (c *Column[R]) knownText(row R, now time.Time) string {
	if c.Text != nil {
		return c.Text(row)
	}
	switch number, known := c.number(row, now); {
	case !known:
		return ""
	case c.Time != nil:
		return model.Short(time.Duration(number * float64(time.Second)))
	case c.Format != nil:
		return c.Format(number)
	case c.Percent:
		return strconv.FormatFloat(100*number, 'f', 0, 64) + "%"
	default:
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
}

// fullText is text, with a time as RFC 3339 and not as an age.
func (c *Column[R]) fullText(row R) string {
	if c.Time != nil && !c.Time(row).IsZero() {
		return c.Time(row).UTC().Format(time.RFC3339)
	}
	exact := *c
	exact.Format = nil
	return exact.text(row, time.Time{})
}

// number is Number, or the seconds between Time and now.
func (c *Column[R]) number(row R, now time.Time) (float64, bool) {
	if c.Time == nil {
		return c.Number(row)
	}
	at := c.Time(row)
	return now.Sub(at).Abs().Seconds(), !at.IsZero()
}

// Shown lists the columns of the normal or the wide view.
func (t *Table[R]) Shown(wide bool) []Column[R] {
	shown := make([]Column[R], 0, len(t.Columns))
	for _, column := range t.Columns {
		if column.Hidden || column.Wide && !wide {
			continue
		}
		at := slices.IndexFunc(shown, func(c Column[R]) bool { return c.Name == column.Before })
		if at < 0 {
			at = len(shown)
		}
		shown = slices.Insert(shown, at, column)
	}
	return shown
}

// Fields lists the names that filters and sorts take, beside label:KEY and tag:NAME.
func (t *Table[R]) Fields() []string {
	return model.Map(t.Columns, func(c Column[R]) string { return c.Name })
}

// Column finds a column by its name, ignoring case and dashes, or makes one for label:KEY or tag:NAME.
func (t *Table[R]) Column(name string) (Column[R], error) {
	source, key, _ := strings.Cut(name, ":")
	switch source = strings.ToLower(source); {
	case source == "label" && key != "" && t.Labels != nil:
		return Column[R]{Name: "label:" + key, Priority: 1, Unknown: t.LabelsUnknown, Text: func(row R) string { return t.Labels(row)[key] }}, nil
	case source == "tag" && key != "" && t.Tags != nil:
		return Column[R]{Name: "tag:" + key, Priority: 1, Unknown: t.TagsUnknown, Text: func(row R) string { return t.Tags(row).Get(key) }}, nil
	case (source == "label" || source == "tag") && key != "":
		return Column[R]{}, fmt.Errorf("%s have no %ss", t.Name, source)
	}
	for _, column := range t.Columns {
		if strings.EqualFold(strings.ReplaceAll(column.Name, "-", ""), strings.ReplaceAll(name, "-", "")) {
			return column, nil
		}
	}
	if nearest := model.Nearest(name, t.Fields()); nearest != "" {
		return Column[R]{}, fmt.Errorf("%s have no field %q; did you mean %q?", t.Name, name, nearest)
	}
	return Column[R]{}, fmt.Errorf("%s have no field %q; they have %s", t.Name, name, strings.Join(t.Fields(), ", "))
}

// With is the table with more columns shown: label:KEY, tag:NAME, or a wide or hidden one.
func (t *Table[R]) With(names ...string) (*Table[R], error) {
	with := *t
	with.Columns = slices.Clone(t.Columns)
	for _, name := range names {
		column, err := t.Column(name)
		if err != nil {
			return nil, err
		}
		column.Wide, column.Hidden = false, false
		if i := slices.Index(with.Fields(), column.Name); i >= 0 {
			with.Columns[i] = column
		} else {
			with.Columns = append(with.Columns, column)
		}
	}
	return &with, nil
}
