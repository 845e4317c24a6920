package mirror

import (
	"context"
	"crypto/sha256"
	"hash"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

const (
	// syncEvery is how often a runner writes what nobody waits for, or else looks for controls.
	syncEvery = 2 * time.Second
	// closedRetry is how often it tries a cluster that has begun to refuse it.
	closedRetry = 10 * time.Second
)

// Options tie a Mirror to its run. The functions are called on the Mirror's goroutine, with no lock held.
type Options struct {
	Records Records
	ID      string
	Runner  model.Runner
	// Describe gives the fields of the record that repeat the journal.
	Describe func() model.SharedJob
	// MayClaim refuses to take a record that still names another run.
	MayClaim func(context.Context) error
	// Receive hands over a posted control, and reports whether it is dealt with. early marks one that was there before this run.
	Receive func(control journal.Control, early bool) bool
	// Fenced is told once that the journal is no longer this run's.
	Fenced func(error)
}

// Mirror copies a running job's journal to its cluster. One write carries all the lines that have gathered since the last.
type Mirror struct {
	Options
	kick    chan struct{}
	closing chan struct{}

	mu       sync.Mutex
	data     []byte // the whole journal
	progress string
	stored   int // how much of data the cluster has
	wanted   int // how much of it someone waits for
	waived   bool
	fenced   error
	fault    error // of the latest round
	rounds   int
	roundEnd chan struct{}

	// Only Run uses these.
	pacer    *pacer
	header   string
	record   *model.SharedJob // as last read or written; nil if it has to be read
	segments []model.JournalSegment
	outdated bool // the record has to be written, even if the journal has gained nothing
	claimed  time.Time
	answered time.Time
	sum      hash.Hash
	summed   int
	handled  map[string]bool // controls, by ID
}

// New makes the Mirror of a journal that holds data so far. It sends nothing until Run.
func New(options Options, data []byte) *Mirror {
	return &Mirror{
		Options: options, kick: make(chan struct{}, 1), closing: make(chan struct{}), data: data, roundEnd: make(chan struct{}),
		pacer: newPacer(), header: HeaderDigest(data), sum: sha256.New(), handled: map[string]bool{},
	}
}

// Header is the HeaderDigest of the journal.
func (m *Mirror) Header() string { return m.header }

// Add takes a line that the local journal has gained.
func (m *Mirror) Add(line []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.data = append(m.data, line...)
}

// SetProgress sets what the next write shows of the job.
func (m *Mirror) SetProgress(progress []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress = string(progress)
}

// Hurry has the lines so far written as soon as may be.
func (m *Mirror) Hurry() {
	m.mu.Lock()
	m.wanted = len(m.data)
	m.mu.Unlock()
	select {
	case m.kick <- struct{}{}:
	default:
	}
}

// Flush returns once the cluster has the lines so far, or with what kept the next try from getting them there.
func (m *Mirror) Flush(ctx context.Context) error {
	m.mu.Lock()
	size, before := len(m.data), m.rounds
	m.mu.Unlock()
	for hurried := false; ; hurried = true {
		m.mu.Lock()
		done, fenced, fault, tried, roundEnd := m.stored >= size || m.waived, m.fenced, m.fault, m.rounds > before, m.roundEnd
		m.mu.Unlock()
		switch {
		case fenced != nil:
			return fenced
		case done:
			return nil
		case tried && fault != nil:
			return fault
		case !hurried:
			m.Hurry()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-roundEnd:
		}
	}
}

// Waive has Flush wait for nothing until the cluster takes a write again. It reports whether that is news.
func (m *Mirror) Waive() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	was := m.waived
	m.waived = true
	return !was
}

// Current reports whether the cluster has every intent, as far as is known.
func (m *Mirror) Current() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stored > 0 && !m.waived && m.fenced == nil
}

// Err is why the run is fenced out, or else the fault of the latest try.
func (m *Mirror) Err() (fenced, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fenced, m.fault
}

// Close has Run write the rest, give the record up and return.
func (m *Mirror) Close() { close(m.closing) }

// Run keeps the cluster's copy up to date, until Close, the end of ctx, or another run's taking the job.
func (m *Mirror) Run(ctx context.Context) {
	for ticked := true; ; {
		last := false
		select {
		case <-m.closing:
			last = true
		default:
		}
		err := m.sync(ctx, ticked, last)
		if fenced, waived := m.endRound(err); fenced || last || waived && m.claimed.IsZero() {
			return
		}
		wait := syncEvery
		if Closed(err) {
			wait = closedRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-m.closing:
		case <-m.kick:
			ticked = false
		case <-time.After(wait):
			ticked = true
		}
	}
}

func (m *Mirror) endRound(err error) (fenced, waived bool) {
	fence, fenced := err.(fencedError) //nolint:errorlint // sync does not wrap it
	if fenced {
		m.Fenced(fence.error)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fault = err; fenced {
		m.fenced, m.fault = fence.error, nil
	}
	m.rounds++
	close(m.roundEnd)
	m.roundEnd = make(chan struct{})
	return fenced, m.waived
}
