package arm

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/fleettui/fleettui/internal/sim/history"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// Cloud is the simulated Azure. Its methods are safe for concurrent use.
type Cloud struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	scn     scenario.Scenario
	record  func(Request)
	graph   *graph
	started time.Time

	mu        sync.Mutex
	random    *rand.Rand
	resources map[string]resource            // By lower-cased ID.
	byKind    map[string]map[string]resource // By lower-cased type, then ID.
	dirty     map[*envelope]resource
	changed   chan struct{} // Closed at the next change; nil while nobody waits.
	observers []func(Truth)
	caller    string // The User-Agent of the request that makes the current change.

	subscriptions map[string]bool
	groups        map[string]*resourceGroup // By lower-cased ID.
	locations     map[string]bool
	clusters      []*cluster
	pools         []*pool
	subnets       map[string]*subnet
	sizes         map[string]size
	images        map[string]*imageDefinition
	coresUsed     map[quotaKey]int
	coresAtStart  map[quotaKey]int
	quotas        []scenario.Quota
	operations    map[string]*operation
	buckets       map[bucketKey]*bucket

	history history.Log
	seeded  map[*pool][]*virtualMachine // The machines that each pool started with.

	faults    []*fault
	mishaps   []*mishap
	stockouts []scenario.Stockout
	hung      []func() // Deletes that finish when mishaps are cleared.
}

// New builds the scenario's world. Record, if not nil, hears of each request before its reply is sent.
func New(ctx context.Context, scn scenario.Scenario, record func(Request)) (*Cloud, error) {
	scn, err := scn.Resolve()
	if err != nil {
		return nil, err
	}
	c := &Cloud{
		scn:           scn,
		record:        record,
		graph:         newGraph(),
		started:       time.Now().UTC().Truncate(time.Second),
		resources:     map[string]resource{},
		byKind:        map[string]map[string]resource{},
		dirty:         map[*envelope]resource{},
		subscriptions: map[string]bool{scn.Subscription: true},
		groups:        map[string]*resourceGroup{},
		locations:     map[string]bool{scenario.DefaultLocation: true},
		subnets:       map[string]*subnet{},
		sizes:         standardSizes(),
		images:        map[string]*imageDefinition{},
		coresUsed:     map[quotaKey]int{},
		operations:    map[string]*operation{},
		seeded:        map[*pool][]*virtualMachine{},
		buckets:       map[bucketKey]*bucket{},
	}
	c.random = c.stream("cloud")
	if err := c.seed(); err != nil {
		return nil, err
	}
	c.seedEvictionRates()
	c.publish(time.Time{})
	c.ctx, c.stop = context.WithCancel(ctx)
	return c, nil
}

// Close stops all work in progress and waits for it.
func (c *Cloud) Close() {
	c.update(c.stop)
	c.running.Wait()
}

// update makes one atomic change.
func (c *Cloud) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.caller = ""
	change()
	if len(c.dirty) == 0 {
		return
	}
	c.publish(time.Now().Add(c.scn.Azure.GraphLag))
	for _, observe := range c.observers {
		observe(Truth{c})
	}
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// locked is update for a step that has a result.
func locked[T any](c *Cloud, step func() T) (result T) {
	c.update(func() { result = step() })
	return result
}

// spawn starts background work. The caller holds the lock; the work does not.
func (c *Cloud) spawn(work func()) {
	if c.ctx.Err() == nil {
		c.running.Go(work)
	}
}

// after makes a change once the delay has passed. The caller holds the lock.
func (c *Cloud) after(delay time.Duration, change func()) {
	c.spawn(func() {
		if sleep(c.ctx, delay) {
			c.update(change)
		}
	})
}

// await blocks until the condition holds, and reports false if ctx ends first.
func (c *Cloud) await(ctx context.Context, condition func() bool) bool {
	for {
		changed := locked(c, func() chan struct{} {
			if condition() {
				return nil
			}
			if c.changed == nil {
				c.changed = make(chan struct{})
			}
			return c.changed
		})
		if changed == nil {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// stream returns a source of draws that depends on the seed and its name alone,
// so that one pool's draws do not shift with what happens in another.
func (c *Cloud) stream(name string) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(c.scn.Seed), hash(name)))
}

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

func (c *Cloud) guid() string {
	high, low := c.random.Uint64(), c.random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", high>>32, high>>16&0xffff, high&0xfff, low>>52, low&(1<<48-1))
}

func randomLetters(random *rand.Rand, length int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(letters)
}
