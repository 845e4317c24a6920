package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// primaryRetry is how often a holder tries a closed primary namespace again.
	primaryRetry = 10 * time.Second
	// contestLimit is how long a taker in the primary namespace waits for a rival in the fallback to withdraw or renew.
	contestLimit = 15 * time.Second
	contestPoll  = 500 * time.Millisecond
)

// holding is one run's hold on one Lease, which may have a copy in each namespace and on Nodes.
//
// No one object is open to every operator. So a taker writes its copy, then reads the
// others, and withdraws if one is live: of two takers, the later reader sees the other.
// If each sees the other, the one in the fallback withdraws.
//
//   - A user who may write in the primary namespace writes there, and then reads the fallback, or the
//     Nodes' annotations if that is closed to them.
//   - A user who may write only in the fallback writes there and on two Nodes, and reads the primary then
//     and at each renewal.
//   - A user who cannot read the primary's Leases, write in either, or annotate a Node, is refused.
//
// If the primary closes, the holder moves to the fallback while its old copy is still live; if it opens,
// the holder takes the Lease there too. One whose Lease has lapsed reads the other copies again before
// it writes, and stops if another job has held the pool. docs/safety.md has the gaps that remain.
type holding struct {
	mu                sync.Mutex
	cluster           *Cluster
	primary, fallback leaseCopy
	mirror            leaseMirror

	held         model.Lease // as last confirmed; zero until it is taken
	triedPrimary time.Time
	replaced     map[model.Runner]time.Time // ended runs of the job, and when that was learnt
	// leaveTrace is set if another job's lapsed copy could not be removed. Its process
	// may be only suspended, and has to find out that the pool had another holder.
	leaveTrace bool
}

type holderKey struct {
	name, job string
	runner    model.Runner
}

func holderOf(lease model.Lease) holderKey { return holderKey{lease.Name, lease.Job, lease.Runner} }

func (c *Cluster) newHolding() *holding {
	return &holding{
		cluster:  c,
		primary:  leaseCopy{cluster: c, namespace: c.places.primary},
		fallback: leaseCopy{cluster: c, namespace: c.places.fallback},
		mirror:   leaseMirror{cluster: c},
		replaced: map[model.Runner]time.Time{},
	}
}

func (c *Cluster) holdingOf(lease model.Lease) *holding {
	stored, _ := c.holdings.LoadOrStore(holderOf(lease), c.newHolding())
	h, _ := stored.(*holding)
	return h
}

// HoldLease takes or renews the Lease if every copy of it is absent, or Yields.
// It returns the Lease as it then stands, and sets its times itself: Acquired when
// it takes the Lease, and not on a renewal.
func (c *Cluster) HoldLease(ctx context.Context, wanted model.Lease) (model.Lease, error) {
	h := c.holdingOf(wanted)
	h.mu.Lock()
	defer h.mu.Unlock()
	if wanted.Replaces != nil {
		h.replaced[*wanted.Replaces] = time.Now()
	}
	lease, err := h.hold(ctx, wanted)
	switch {
	case err == nil && lease.SameHolder(wanted):
		h.held = lease
	case err == nil || h.taking() && ctx.Err() == nil:
		h.held = model.Lease{}
		_ = h.release(ctx, wanted, false) // what stays lapses
	}
	if err != nil {
		return model.Lease{}, err
	}
	return lease, nil
}

// ReleaseLease deletes each copy of the Lease that this run holds.
func (c *Cluster) ReleaseLease(ctx context.Context, lease model.Lease) error {
	h := c.holdingOf(lease)
	h.mu.Lock()
	defer h.mu.Unlock()
	c.holdings.Delete(holderOf(lease))
	if !h.fallback.sent {
		h.primary.sent = true // another connection may have taken it
	}
	return h.release(ctx, lease, h.leaveTrace)
}

func (h *holding) taking() bool { return h.held.Job == "" }

// yields is Lease.Yields, and remembers the ended runs, whose copies may outlive the take where they cannot be replaced.
func (h *holding) yields(other, wanted model.Lease) bool {
	ended, known := h.replaced[other.Runner]
	return other.Yields(wanted, time.Now()) || known && other.Job == wanted.Job && !other.Renewed.After(ended)
}

func (h *holding) hold(ctx context.Context, wanted model.Lease) (lease model.Lease, err error) {
	// The wall clock runs on while a laptop sleeps.
	age := func() time.Duration { return time.Since(h.held.Renewed.Round(0)) }
	unbroken := !h.taking() && age() < h.held.Duration*2/3
	if !h.taking() && h.fallback.ours {
		lease, err = h.renewFallback(ctx, wanted)
	} else {
		lease, err = h.writeFirstOpen(ctx, wanted)
		unbroken = unbroken && !h.fallback.ours
	}
	if err != nil || !lease.SameHolder(wanted) || h.cluster.places.fallback == "" {
		return lease, err
	}
	if unbroken && age() < h.held.Duration*9/10 && !lease.Acquired.After(h.held.Acquired) {
		return lease, nil // it has been live throughout, so every taker has seen it
	}
	return h.verify(ctx, wanted, lease)
}

func (h *holding) write(ctx context.Context, place *leaseCopy, wanted model.Lease) (model.Lease, error) {
	return place.hold(ctx, wanted, h.held.Acquired, func(other model.Lease) bool { return h.yields(other, wanted) })
}

func (h *holding) writeFirstOpen(ctx context.Context, wanted model.Lease) (lease model.Lease, err error) {
	h.triedPrimary = time.Now()
	_, err = h.cluster.places.write(func(namespace string) (err error) {
		if namespace == h.primary.namespace {
			lease, err = h.write(ctx, &h.primary, wanted)
		} else if lease, err = h.write(ctx, &h.fallback, wanted); err == nil && lease.SameHolder(wanted) {
			err = h.mirror.write(ctx, lease)
		}
		return err
	})
	return lease, err
}

// renewFallback renews a Lease that has a copy in the fallback namespace. It also looks for an older
// version in the primary, and takes that too once it opens. The requests go together, to keep up on a slow server.
func (h *holding) renewFallback(ctx context.Context, wanted model.Lease) (model.Lease, error) {
	var inPrimary model.Lease
	var listed []model.Lease
	var primaryErr, listErr, mirrorErr error
	var sending sync.WaitGroup
	if !h.primary.closed || time.Since(h.triedPrimary) >= primaryRetry {
		h.triedPrimary = time.Now()
		sending.Go(func() { inPrimary, primaryErr = h.write(ctx, &h.primary, wanted) })
	}
	sending.Go(func() { listed, listErr = h.cluster.primaryCopies(ctx, wanted.Name) })
	sending.Go(func() {
		renewed := wanted
		renewed.Acquired, renewed.Renewed = h.held.Acquired, time.Now()
		mirrorErr = h.mirror.write(ctx, renewed)
	})
	lease, err := h.write(ctx, &h.fallback, wanted)
	sending.Wait()

	switch {
	case err == nil && !lease.SameHolder(wanted):
		return lease, nil
	case primaryErr == nil && inPrimary.SameHolder(wanted):
		// Every taker reads the primary, so that copy is enough.
		if lease.Acquired.After(inPrimary.Acquired) {
			inPrimary.Acquired = lease.Acquired
		}
		return inPrimary, nil
	}
	for _, other := range listed {
		// A taker that names its run reads our copy next, and withdraws. An older version does not.
		if !h.yields(other, wanted) && (other.Runner.ID == "" || renewedOnce(other)) {
			return other, nil
		}
	}
	return lease, cmp.Or(err, listErr, mirrorErr)
}

func renewedOnce(lease model.Lease) bool { return lease.Renewed.After(lease.Acquired) }

func copiesOf(leases []model.Lease, name string) []model.Lease {
	return slices.DeleteFunc(leases, func(lease model.Lease) bool { return lease.Name != name })
}

// verify reads the other copies once ours is written. It returns a live rival's Lease, or else ours.
func (h *holding) verify(ctx context.Context, wanted, ours model.Lease) (model.Lease, error) {
	for began := time.Now(); ; {
		others, err := h.otherCopies(ctx, wanted.Name)
		if err != nil {
			return model.Lease{}, err
		}
		at := slices.IndexFunc(others, func(other model.Lease) bool { return !h.yields(other, wanted) })
		if at < 0 {
			return h.settle(ctx, ours, others), nil
		}
		// When two take at once, the one in the fallback withdraws, so that one of them wins.
		if h.fallback.ours || !h.taking() || renewedOnce(others[at]) || time.Since(began) > contestLimit {
			return others[at], nil
		}
		select {
		case <-time.After(contestPoll):
		case <-ctx.Done():
			return model.Lease{}, ctx.Err()
		}
	}
}

func (h *holding) otherCopies(ctx context.Context, name string) (leases []model.Lease, err error) {
	if !h.fallback.ours || !h.primary.closed {
		leases, err = h.cluster.fallbackLeases(ctx)
	}
	if h.fallback.ours && err == nil {
		var inPrimary []model.Lease
		inPrimary, err = h.cluster.primaryCopies(ctx, name)
		leases = append(leases, inPrimary...)
	}
	return copiesOf(leases, name), err
}

// settle deals with the copies that are not live. If they show that another held the
// Lease since our last renewal, ours counts as taken afresh.
func (h *holding) settle(ctx context.Context, ours model.Lease, others []model.Lease) model.Lease {
	interrupted := h.fallback.ours && h.primary.ours && !slices.ContainsFunc(others, ours.SameHolder)
	for _, other := range others {
		if other.SameHolder(ours) {
			continue
		}
		interrupted = interrupted || other.Renewed.After(h.held.Renewed)
		if other.Job != "" && (h.fallback.ours || !h.removeFromFallback(ctx, other)) && other.Job != ours.Job {
			h.leaveTrace = true
		}
	}
	if interrupted && !h.taking() {
		ours.Acquired = ours.Renewed
	}
	return ours
}

func (h *holding) removeFromFallback(ctx context.Context, lapsed model.Lease) bool {
	stale := leaseCopy{cluster: h.cluster, namespace: h.fallback.namespace, sent: true}
	if stale.release(ctx, lapsed, false) != nil {
		return false
	}
	_, _ = h.mirror.sweep(ctx, lapsed) // what stays has lapsed
	return true
}

func (h *holding) release(ctx context.Context, lease model.Lease, leaveTrace bool) error {
	var primaryErr, mirrorErr error
	var sending sync.WaitGroup
	sending.Go(func() { primaryErr = h.primary.release(ctx, lease, leaveTrace) })
	sending.Go(func() { mirrorErr = h.mirror.release(ctx, lease, leaveTrace) })
	err := h.fallback.release(ctx, lease, leaveTrace)
	sending.Wait()
	return cmp.Or(primaryErr, err, mirrorErr)
}
