package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/fleettui/fleettui/model"
)

const (
	// A tail becomes a segment at this size, since each write sends all of it. That of an ended job is listed for weeks.
	leastSegment = 32 << 10
	endedTail    = 8 << 10
	// suspended is a silence after which another run may have taken the job, in either namespace.
	suspended = 20 * time.Second
	syncTries = 8
)

// TakenOver says that the cluster's journal has lines that this run lacks.
type TakenOver struct{ Operator string }

func (e *TakenOver) Error() string { return e.Operator + " has taken the job over" }

// fencedError is an answer after which the run must not write again.
type fencedError struct{ error }

// sync is one round. If someone waits, or ticked is set, it writes what is new. With nothing new, a tick reads the record.
func (m *Mirror) sync(ctx context.Context, ticked, last bool) (err error) {
	for range syncTries {
		// The wall clock runs on while a laptop sleeps.
		if m.record == nil || time.Since(m.answered.Round(0)) > suspended {
			err = m.read(ctx, func() (*model.SharedJob, error) { return m.Records.ReadJob(ctx, m.ID) })
		} else if ticked && !last && !m.due(true) {
			err = m.read(ctx, func() (*model.SharedJob, error) { return m.Records.RereadJob(ctx, m.record) })
		}
		if err == nil && m.record.Outgrown && !last && !m.outdated {
			return errOutgrown
		}
		if err != nil || !last && !m.due(ticked) {
			return err
		}
		if err = m.write(ctx, last); err == nil {
			return nil
		}
		if m.record = nil; model.ClassOf(err) != model.FaultConflict {
			return err
		}
	}
	return &model.Fault{Class: model.FaultTransient, Message: "something else keeps changing the job's record"}
}

func (m *Mirror) due(ticked bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.record.Outgrown {
		return m.outdated
	}
	return m.outdated || m.wanted > m.stored || ticked && (len(m.data) > m.stored || m.progress != m.record.Progress)
}

func (m *Mirror) snapshot() (data []byte, progress string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.data), m.progress
}

// read finds whose the record is, and takes the controls in it.
func (m *Mirror) read(ctx context.Context, read func() (*model.SharedJob, error)) error {
	found, err := read()
	if err != nil {
		return err
	}
	data, _ := m.snapshot()
	switch {
	case found == nil:
		found, m.segments, m.outdated = &model.SharedJob{ID: m.ID}, nil, true
	case found.Newer:
		return fencedError{fmt.Errorf("its record in the cluster %s, so a newer one may be running it; upgrade fleettui", found.Unreadable)}
	case found.Unreadable != "" || found.Header != m.header || found.Home != nil:
		// No run of this job wrote that.
		found, m.segments, m.outdated = &model.SharedJob{ID: m.ID, Place: found.Place}, nil, true
	case found.Runner == m.Runner:
		m.outdated = m.outdated || m.record == nil || found.Place.Version != m.record.Place.Version
	case !Extends(data, found):
		// Every run adds a line before it claims the record.
		return fencedError{&TakenOver{model.Clean(found.Operator)}}
	default:
		if m.claimed.IsZero() && found.Runner != (model.Runner{}) {
			if err := m.MayClaim(ctx); err != nil {
				return fencedError{err}
			}
		}
		m.segments, m.outdated = segmentsOf(data, found), true
	}
	m.record, m.answered = found, time.Now()
	unhandled := map[string]string{}
	for _, control := range Pending(found) {
		if m.handled[control.ID] = m.handled[control.ID] || m.Receive(control, m.claimed.IsZero()); !m.handled[control.ID] {
			unhandled[control.ID] = found.Controls[control.ID]
		}
	}
	m.outdated = m.outdated || len(unhandled) != len(found.Controls)
	found.Controls = unhandled
	return nil
}

// segmentsOf lists those of a record's segments with which the journal starts.
func segmentsOf(data []byte, job *model.SharedJob) (segments []model.JournalSegment) {
	offset := 0
	for _, segment := range job.Segments {
		if stretch(data, offset, segment) == nil {
			break
		}
		segments, offset = append(segments, segment), offset+segment.Size
	}
	return segments
}

func (m *Mirror) sealed() (size int) {
	for _, segment := range m.segments {
		size += segment.Size
	}
	return size
}

// seal moves a long tail into segments. They grow with the journal, so that it never has many.
func (m *Mirror) seal(ctx context.Context, ended bool) error {
	data, _ := m.snapshot()
	limit := max(leastSegment, len(data)/128)
	if ended {
		limit = endedTail
	}
	tail := data[m.sealed():]
	if len(data) > MaxSize || len(tail) < limit && utf8.Valid(tail) {
		return nil
	}
	for part := range slices.Chunk(tail, maxSegment) {
		if err := m.pacer.send(ctx, func() error {
			segment, err := m.Records.SaveSegment(ctx, m.ID, part)
			if err == nil {
				m.segments = append(m.segments, segment)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) write(ctx context.Context, last bool) error {
	if err := m.seal(ctx, last && m.Describe().Ended); err != nil {
		return err
	}
	return m.pacer.send(ctx, func() error {
		next := m.next(last)
		saved, err := m.Records.SaveJob(ctx, next, true)
		if err != nil {
			return err
		}
		m.record, m.outdated, m.claimed, m.answered = saved, false, next.Claimed, time.Now()
		m.mu.Lock()
		defer m.mu.Unlock()
		if !next.Outgrown {
			m.stored, m.waived = next.Size, false
		}
		// What gathered during a long wait may not have fitted.
		if m.wanted > m.stored {
			select {
			case m.kick <- struct{}{}:
			default:
			}
		}
		return nil
	})
}

var errOutgrown = &model.Fault{Class: model.FaultInvalid, Message: fmt.Sprintf("the journal has outgrown the limit of %d MiB", MaxSize>>20)}

// next is the record as it should now be.
func (m *Mirror) next(last bool) *model.SharedJob {
	next := m.Describe()
	data, progress := m.snapshot()
	next.ID, next.Header, next.Written, next.Claimed = m.ID, m.header, time.Now().UTC(), m.claimed
	next.Place, next.Controls, next.Segments = m.record.Place, maps.Clone(m.record.Controls), m.segments
	if next.Claimed.IsZero() {
		next.Claimed = next.Written
	}
	if !last {
		next.Runner, next.Progress = m.Runner, progress
	}
	if next.Outgrown = len(data) > MaxSize; next.Outgrown {
		// The digest of all of it shows any other copy to be behind.
		next.Size, next.Digest, next.Segments = len(data), model.Digest(data), nil
		return &next
	}
	sealed := m.sealed()
	if tail := data[sealed:]; len(tail) > maxSegment || !utf8.Valid(tail) {
		data = data[:max(sealed, m.summed)]
	}
	m.sum.Write(data[m.summed:])
	m.summed = len(data)
	next.Size, next.Digest, next.Tail = len(data), fmt.Sprintf("%x", m.sum.Sum(nil)), string(data[sealed:])
	return &next
}
