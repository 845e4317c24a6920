package ratelimit

import (
	"math"
	"time"
)

// limit is one of Azure's rate limits: size requests at once, and refill more
// each period. With no refill it is size requests in any one period.
type limit struct {
	name   string
	size   int
	refill int
	period time.Duration
}

// share is the part of a refilling limit that we use. The rest absorbs
// requests that the network delivers closer together than we sent them.
const share = 0.98

// bucket is our token bucket, or sliding window, for one limit in one scope. The limiter's mutex guards it.
type bucket struct {
	limit
	tokens       float64     // of a refilling limit, at updated
	updated      time.Time   // when tokens was last brought up to date
	sent         []time.Time // of a windowed limit, oldest first
	emptyUntil   time.Time   // Azure said that nothing is left before then
	refusedUntil time.Time   // Azure refused a request, until then
}

func newBucket(l limit, now time.Time) *bucket {
	b := &bucket{limit: l, updated: now}
	b.tokens = b.capacity()
	return b
}

func (b *bucket) capacity() float64 { return math.Floor(float64(b.size) * share) }

func (b *bucket) perSecond() float64 { return float64(b.refill) * share / b.period.Seconds() }

func (b *bucket) advance(now time.Time) {
	b.tokens = min(b.capacity(), b.tokens+now.Sub(b.updated).Seconds()*b.perSecond())
	b.updated = now
	for len(b.sent) > 0 && !b.sent[0].Add(b.period).After(now) {
		b.sent = b.sent[1:]
	}
}

// delay is the time until a request can go and still leave spare requests to others.
func (b *bucket) delay(now time.Time, spare int) time.Duration {
	b.advance(now)
	wait := max(b.emptyUntil.Sub(now), 0)
	if b.refill == 0 {
		if over := len(b.sent) + spare - b.size; over >= 0 {
			wait = max(wait, b.sent[over].Add(b.period).Sub(now))
		}
	} else if short := float64(spare+1) - b.tokens; short > 1e-6 {
		wait = max(wait, time.Duration(math.Ceil(short/b.perSecond()*float64(time.Second))))
	}
	return wait
}

func (b *bucket) take(now time.Time) {
	if b.refill == 0 {
		b.sent = append(b.sent, now)
	} else {
		b.tokens--
	}
}

// correct lowers the tokens to what Azure said was left when a request went,
// since other tools draw on the same limit.
func (b *bucket) correct(remaining int, sent, now time.Time) {
	b.advance(now)
	b.tokens = min(b.tokens, float64(remaining)+now.Sub(sent).Seconds()*b.perSecond())
}

// idle reports whether a new bucket would be the same.
func (b *bucket) idle(now time.Time) bool {
	b.advance(now)
	return b.tokens >= b.capacity() && len(b.sent) == 0 && now.After(b.refusedUntil) && now.After(b.emptyUntil)
}
