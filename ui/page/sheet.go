package page

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Query is all that decides a list's content.
type Query struct {
	World
	Scope  Scope
	filter string
	Typing bool // the filter is unfinished, so a mistake in it hides nothing yet
	order  table.Order
	faults bool
	wide   bool
	whole  bool // the sheet is for a page, so no cell is shortened
	Width  int
	Extra  []string // the user's label: and tag: columns
}

// Sheet is a view's rows, filtered and sorted. Cells are made only when they are drawn.
type Sheet struct {
	shown, all rows
	columns    []column
	groups     []group // on the map
	unjudged   int     // rows that the filter left out because a value is unknown
	filterErr  error   // why the filter does not parse
	encode     Encoder
	// fields name every column, shown or not. field finds one however the user spells it.
	fields   []string
	field    func(name string) (string, error)
	queryKey string // differs whenever the user changes the filter, the order or the columns
}

type column struct {
	name, header string
	width        int // of its widest cell so far, or 0 if none has a value
	priority     int // the highest is dropped first, and 0 never
	right        bool
	prose        bool // cut at its end, where a name is cut in the middle
}

// rows hides the type of a table's rows from the code that shows them.
type rows interface {
	count() int
	key(row int) string
	subject(row int) Subject
	cell(row, column int) draw.Line
	text(row, column int) string
	reordered(order []int) rows
}

// RowSource makes a View's rows from a table. Its Build method is the View's Build.
type RowSource[R any] struct {
	Table   *table.Table[R]
	List    func(Query) []R // it must return a new slice, which is then sorted
	Subject func(R) Subject
	// Faulty picks the rows that stay when only faults are shown. If it is nil, none has a fault.
	Faulty func(R) bool
	// Urgency, if set, puts the rows with the highest first until the user sorts. It is a small number, and 0 for most rows.
	Urgency func(R) int
	// Styled overrides the look of some columns' cells. One that returns nil leaves the cell as it is.
	Styled map[string]func(R, table.Cell) draw.Line
}

func (s RowSource[R]) Build(q Query) *Sheet {
	t, all := s.Table.Priced(q.Fleet.Prices), s.List(q)
	shown, made := all, &Sheet{queryKey: fmt.Sprint(q.filter, q.order, q.faults, q.wide, q.Width, q.Extra)}
	switch filter, err := t.Filter(q.filter); {
	case err != nil && !q.Typing:
		shown, made.filterErr = nil, err
	case err != nil:
		made.filterErr = err
	case q.filter != "":
		var unjudged []table.Unjudged[R]
		shown, unjudged = filter.Judge(all, q.Now)
		for _, group := range unjudged {
			made.unjudged += len(group.Rows)
		}
	}
	if q.faults {
		shown = slices.DeleteFunc(slices.Clone(shown), func(row R) bool { return s.Faulty == nil || !s.Faulty(row) })
	}
	if q.order.Column == "" && s.Urgency != nil {
		urgentFirst(shown, s.Urgency)
	}
	_ = t.Sort(shown, q.order, q.Now) // the order's column came from made.field
	made.fields, made.field = t.Fields(), func(name string) (string, error) {
		column, err := t.Column(name)
		return column.Name, err
	}

	columns := columnsInView(t, q)
	for i, c := range columns {
		made.columns = append(made.columns, column{
			name: c.Name, header: cmp.Or(columnWords[c.Name].heading, c.Header()), priority: c.Priority, right: c.Numeric(), prose: slices.Contains(proseColumns, c.Name),
		})
		if !q.whole {
			columns[i].Short = briefly(c.Short)
		}
	}
	typed := typedRows[R]{source: &s, columns: columns, now: q.Now, bar: 4}
	if q.Width > 130 {
		typed.bar = 8
	}
	made.shown, made.all = &cachedCells{rows: typed.of(shown), columns: len(columns)}, typed.of(all)
	made.encode = func(w io.Writer, format table.Format) error {
		cached := slices.DeleteFunc(slices.Clone(q.Fleet.Details), func(s model.Source) bool { return s.State != model.SourceCached })
		return t.Encode(w, format, shown, slices.Concat(q.Fleet.Sources, cached), q.Now)
	}
	return made
}

// briefly bounds the cells of a column, which are made on the UI loop.
func briefly(short func(string) string) func(string) string {
	if short == nil {
		return draw.Brief
	}
	return func(text string) string { return draw.Brief(short(text)) }
}

// columnsInView always has the column that the rows are sorted by.
func columnsInView[R any](t *table.Table[R], q Query) []table.Column[R] {
	if with, err := t.With(q.order.Column); err == nil {
		t = with
	}
	return slices.DeleteFunc(t.Shown(q.wide), func(c table.Column[R]) bool {
		return !q.wide && c.Name != q.order.Column && q.implies(c.Name)
	})
}

var proseColumns = []string{"problem", "cause", "remedy", "reason", "note", "detail", "error", "drift", "title", "change"}

// implies reports whether a column would only repeat what the screen says elsewhere.
func (q Query) implies(column string) bool {
	switch column {
	case "cluster":
		return q.Scope.Cluster != "" || len(q.Fleet.Clusters) == 1
	case "pool":
		return q.Scope.Pool != ""
	case "severity":
		return q.Width < draw.Roomy
	}
	return column == "cordoned"
}

const noValue = "-"

// shareColumns are unknown whenever the pods are, so the ? under PODS speaks for them all.
var shareColumns = []string{"cpu", "memory", "gpu"}

// widthSample is the most rows that measure reads.
const widthSample = 300

// measure sizes the columns from a sample. Drawing widens one if a row in sight needs it.
func (s *Sheet) measure() {
	for row := 0; row < s.shown.count(); row += s.shown.count()/widthSample + 1 {
		for i := range s.columns {
			s.columns[i].widen(s.shown.cell(row, i))
		}
	}
}

// follows reports whether an earlier sheet answers the same query, with the same columns.
func (s *Sheet) follows(before *Sheet) bool {
	return before != nil && before.queryKey == s.queryKey && len(before.columns) == len(s.columns)
}

// keepWidths stops columns from jumping about as the fleet changes under the same query.
func (s *Sheet) keepWidths(before *Sheet) {
	if s.follows(before) {
		for i, old := range before.columns {
			s.columns[i].width = max(s.columns[i].width, old.width)
		}
	}
}

func (c *column) widen(cell draw.Line) {
	if width := cell.Width(); width > c.width && (width > 1 || cell.String() != noValue && (cell.String() != model.UnknownText || !slices.Contains(shareColumns, c.name))) {
		c.width = width
	}
}

type typedRows[R any] struct {
	source  *RowSource[R]
	columns []table.Column[R]
	list    []R
	now     time.Time
	bar     int // the width of a percentage's bar
}

func (t typedRows[R]) of(list []R) rows {
	t.list = list
	return &t
}

func (t *typedRows[R]) count() int { return len(t.list) }

func (t *typedRows[R]) key(row int) string { return t.source.Table.Key(t.list[row]) }

func (t *typedRows[R]) subject(row int) Subject { return t.source.Subject(t.list[row]) }

func (t *typedRows[R]) text(row, column int) string {
	return t.columns[column].Cell(t.list[row], t.now).Text
}

func (t *typedRows[R]) reordered(order []int) rows {
	list := make([]R, len(order))
	for to, from := range order {
		list[to] = t.list[from]
	}
	return t.of(list)
}

var toneRoles = [...]themes.Role{
	table.Plain: themes.Text, table.Muted: themes.Muted, table.Good: themes.Good, table.Busy: themes.Busy, table.Warning: themes.Warning, table.Danger: themes.Danger,
	table.Heading: themes.Heading,
}

func (t *typedRows[R]) cell(row, column int) draw.Line {
	c := &t.columns[column]
	cell := c.Cell(t.list[row], t.now)
	if style := t.source.Styled[c.Name]; style != nil {
		if styled := style(t.list[row], cell); styled != nil {
			return styled
		}
	}
	if !cell.Bar {
		return draw.Text(toneRoles[cell.Tone], valueInWords(c.Name, cell.Text))
	}
	role := toneRoles[cell.Tone]
	if role == themes.Text {
		role = themes.Good
	}
	// From 100% on, the number takes a cell of the bar.
	number := draw.Line(nil).Gap(max(4-len(cell.Text), 1)).Add(toneRoles[cell.Tone], cell.Text)
	return draw.Bar(role, cell.Fraction, max(t.bar+4-number.Width(), 1)).Join(number)
}

// Encoder writes rows in one of the formats.
type Encoder func(w io.Writer, format table.Format) error
