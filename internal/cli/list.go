package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
)

// errTimeout is the cause of a context that --timeout has ended.
var errTimeout = errors.New("--timeout has passed")

// listing is one `get`: a table, its reader, and the flags that pick and order its rows.
type listing[R any] struct {
	*getFlags
	table  *table.Table[R]
	read   reader[R]
	filter *table.Filter[R]
	order  table.Order
}

// answer is the rows to print at one moment.
type answer[R any] struct {
	rows    []R
	sources []model.Source // the answer is whole only if all are live
	now     time.Time
}

func printList[R any](ctx context.Context, c *cli, flags *getFlags, base *table.Table[R], read reader[R]) error {
	l, err := newListing(flags, base, read)
	if err != nil {
		return err
	}
	return c.withSession(ctx, func(s *session) error {
		// Columns that the user asked for stay, though prices are off.
		if l.table, err = base.Priced(s.app.Store.Snapshot().Prices).With(flags.columns...); err != nil {
			return err
		}
		s.unneeded = l.table.Unneeded(s.flags.output.Format, l.filter, l.order)
		s.expectNone = flags.expectNone
		if flags.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, flags.timeout, errTimeout)
			defer cancel()
		}
		first, err := l.answer(ctx, s)
		if err == nil {
			err = l.print(s, first)
			l.explainCosts(s)
		}
		switch {
		case err != nil:
			return err
		case flags.watch:
			return l.follow(ctx, s, first)
		}
		return l.outcome(first.sources, len(first.rows))
	})
}

func newListing[R any](flags *getFlags, base *table.Table[R], read reader[R]) (_ *listing[R], err error) {
	l := &listing[R]{getFlags: flags, read: read, order: table.ParseOrder(flags.sort)}
	if l.table, err = base.With(flags.columns...); err != nil {
		return nil, exitf(exitUsage, "--column: %w", err)
	}
	if l.filter, err = l.table.Filter(strings.Join(flags.filters, " ")); err != nil {
		return nil, exitf(exitUsage, "--filter: %w", err)
	}
	for _, selector := range flags.selectors {
		if err := l.table.Select(l.filter, selector); err != nil {
			return nil, exitf(exitUsage, "--selector: %w", err)
		}
	}
	if _, err := l.table.Column(l.order.Column); err != nil && flags.sort != "" {
		return nil, exitf(exitUsage, "--sort: %w", err)
	}
	return l, nil
}

// answer reads, filters and sorts. A time-out, and rows that the filter cannot judge, each count as a source that is not live.
func (l *listing[R]) answer(ctx context.Context, s *session) (answer[R], error) {
	rows, sources, err := l.read(ctx, s)
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), errTimeout):
		sources = append(sources, model.Source{
			Context: "get", Feed: "timeout", State: model.SourceFailed,
			Error: fmt.Sprintf("not everything was read within %s; raise --timeout, or narrow the scope with --cluster", l.timeout),
		})
	default:
		return answer[R]{}, err
	}
	if l.expectNone && l.table.NeedsAzure && s.flags.noAzure {
		sources = append(sources, model.Source{
			Context: "get", Feed: "expect-none", State: model.SourceFailed, Error: "only Azure can say whether there are any " + l.table.Name + "; leave out --no-azure",
		})
	}
	now := time.Now()
	rows, unjudged := l.filter.Judge(rows, now)
	for _, group := range unjudged {
		sources = append(sources, model.Source{Context: "filter", Feed: model.Feed(group.Field), State: model.SourcePartial, Error: l.cannotJudge(group)})
	}
	return answer[R]{rows, sources, now}, l.table.Sort(rows, l.order, now)
}

func (l *listing[R]) cannotJudge(group table.Unjudged[R]) string {
	remedy := fmt.Sprintf("--filter '%s=?' lists them", group.Field)
	column, err := l.table.Column(group.Field)
	switch {
	case err != nil:
		remedy = "leave out the selector to list them"
	case column.Unknown == nil && column.Undecided == nil:
		remedy = "leave out the filter to list them"
	}
	names := model.Map(group.Rows, func(row R) string {
		name := l.table.NameOf(row)
		if strings.HasPrefix(name, "/") {
			return model.ID(name).Name()
		}
		return name
	})
	return fmt.Sprintf("could not judge %s with unknown %s, and left out: %s; %s", model.Count(len(names), "row"), group.Field, model.List(names, 3), remedy)
}

func (l *listing[R]) print(s *session, a answer[R]) error {
	encode := l.table.Encode
	if l.noHeaders {
		encode = l.table.EncodeRows
	}
	details := slices.DeleteFunc(slices.Clone(s.allDetails()), func(detail model.Source) bool {
		return slices.ContainsFunc(a.sources, func(source model.Source) bool { return source.Name() == detail.Name() })
	})
	return encode(s.out, s.flags.output.Format, a.rows, slices.Concat(a.sources, details), a.now)
}

// explainCosts tells a person what the costs in a table are. A program finds the same in the sources.
func (l *listing[R]) explainCosts(s *session) {
	format, snapshot := s.flags.output.Format, s.app.Store.Snapshot()
	at := slices.IndexFunc(snapshot.Details, func(source model.Source) bool { return source.Feed == model.FeedPrices })
	if at < 0 || format != table.FormatTable && format != table.FormatWide || !l.table.ShowsCost(format == table.FormatWide) || !process.TakesEscapes(s.out) {
		return
	}
	if source := snapshot.Details[at]; source.Troubled() {
		s.notef("Some costs are unknown: %s", source.Error)
	} else {
		s.notef("Costs are %s.", source.Note)
	}
}

// outcome puts an incomplete answer before --expect-none, since rows may be missing from it.
func (l *listing[R]) outcome(sources []model.Source, printed int) error {
	var unexpected error
	if l.expectNone && printed > 0 {
		unexpected = exitf(exitUnexpectedRows, "expected no rows, and found %d", printed)
	}
	return cmp.Or(sourcesError(sources), unexpected)
}
