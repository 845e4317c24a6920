package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

const (
	// watchEvery is the least time between two readings of a watched list.
	watchEvery = time.Second
	// watchRest is how many times as long as a reading took the watch then rests, which spares a large fleet and a reader that asks a server.
	watchRest = 10
)

// printedRow is how a watched row last looked.
type printedRow struct{ key, name, fingerprint string }

// follow prints what changes after the first answer, until a signal comes or --timeout passes.
func (l *listing[R]) follow(ctx context.Context, s *session, last answer[R]) error {
	if slices.ContainsFunc(last.sources, func(source model.Source) bool { return source.Feed.Order() >= 0 }) { // a list that read nothing of the fleet needs no poller
		s.app.KeepLoaded()
	}
	before, most := l.remember(s, last), len(last.rows)
	s.report(sourcesError(last.sources))
	var unread []printedRow // rows that went when a source failed, and so may still be there
	for rest := watchEvery; ops.Sleep(ctx, rest) == nil; {
		began := time.Now()
		next, err := l.answer(ctx, s)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		rest = max(watchEvery, watchRest*time.Since(began))
		// A source that is starting again has nothing new to say.
		if slices.ContainsFunc(next.sources, func(source model.Source) bool { return source.State == model.SourceSyncing }) && sourcesError(last.sources) == nil &&
			!slices.ContainsFunc(next.sources, model.Source.Troubled) {
			continue
		}
		troubleChanged := troubles(next.sources) != troubles(last.sources)
		if troubleChanged {
			if s.report(sourcesError(next.sources)); troubles(next.sources) == "" {
				s.notef("Every source is live again.")
			}
		}
		after := l.remember(s, next)
		known := slices.Concat(before, unread)
		gone := missing(known, after)
		switch {
		case troubles(next.sources) == "":
			unread = nil
		case troubleChanged:
			unread, gone = gone, nil
		default:
			unread, gone = missing(unread, after), missing(before, after)
		}
		if err := l.printChanges(s, next, known, after, gone, troubleChanged || !slices.Equal(before, after)); err != nil {
			return err
		}
		last, before, most = next, after, max(most, len(next.rows))
	}
	if cause := context.Cause(ctx); !errors.Is(cause, errTimeout) {
		return cause
	}
	return l.outcome(last.sources, most)
}

// missing lists the rows whose keys are not among the others.
func missing(rows, others []printedRow) []printedRow {
	keys := make(map[string]bool, len(others))
	for _, row := range others {
		keys[row.key] = true
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row printedRow) bool { return keys[row.key] })
}

// atMostEvery repeats a reader's last answer until the interval has passed, for a list whose every reading costs requests.
func atMostEvery[R any](interval time.Duration, read reader[R]) reader[R] {
	var rows []R
	var sources []model.Source
	var due time.Time
	return func(ctx context.Context, s *session) (_ []R, _ []model.Source, err error) {
		if !time.Now().Before(due) {
			rows, sources, err = read(ctx, s)
			due = time.Now().Add(interval)
		}
		return slices.Clone(rows), slices.Clone(sources), err
	}
}

// troubles names the sources that are not live, with their states. It leaves out their errors, which may differ on each try.
func troubles(sources []model.Source) string {
	var text strings.Builder
	for _, source := range sources {
		if source.State != model.SourceLive {
			fmt.Fprintln(&text, source.Name(), source.State)
		}
	}
	return text.String()
}

func (l *listing[R]) remember(s *session, a answer[R]) []printedRow {
	return model.Map(a.rows, func(row R) printedRow {
		return printedRow{l.table.Key(row), l.table.NameOf(row), l.table.Fingerprint(row, s.flags.output.Format)}
	})
}

// printChanges prints the lines of the rows that are new or changed, as kubectl does. A format that makes a document is printed whole again.
func (l *listing[R]) printChanges(s *session, a answer[R], before, after, gone []printedRow, differs bool) error {
	if !differs {
		return nil
	}
	format := s.flags.output.Format
	if separator, whole := documentSeparators[format]; whole {
		if _, err := io.WriteString(s.out, separator); err != nil {
			return err
		}
		return l.print(s, a)
	}
	var all, changed bytes.Buffer // encoding every row keeps the columns' widths
	if err := l.table.EncodeRows(&all, format, a.rows, nil, a.now); err != nil {
		return err
	}
	old := make(map[string]string, len(before))
	for _, row := range before {
		old[row.key] = row.fingerprint
	}
	for i, line := range slices.Collect(bytes.Lines(all.Bytes())) {
		if fingerprint, listed := old[after[i].key]; !listed || fingerprint != after[i].fingerprint {
			changed.Write(line)
		}
	}
	for _, row := range gone {
		s.notef("%s is no longer listed.", row.name)
	}
	_, err := changed.WriteTo(s.out)
	return err
}

var documentSeparators = map[table.Format]string{table.FormatJSON: "", table.FormatYAML: "---\n", table.FormatMarkdown: "\n"}
