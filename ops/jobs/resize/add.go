package resize

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// shortFact is set when the job ends short, so that a resume tries the failed
// machines again, while a resume after a crash only finishes what was under way.
const shortFact ops.Fact[bool] = "short"

// staleRoom is the age at which a plan's reading of quota and subnets is made again.
const staleRoom = time.Minute

func add(ctx context.Context, job *ops.Job, cluster ops.Cluster, s spec, undoing bool) error {
	watch, err := nodepool.NewWatch(ctx, job, cluster, s.Pool, model.Goal{})
	if err != nil {
		return err
	}
	provisioner := grow.New(ctx, job, cluster, watch, *s.Order)
	defer provisioner.Close()
	seen, err := watch.Next(ctx)
	if err != nil {
		return err
	}
	if !undoing && len(provisioner.Slots())+len(provisioner.Own(seen)) == 0 {
		if err := s.checkAdd(ctx, job, cluster, seen); err != nil {
			return err
		}
	}
	if landed := provisioner.MayHaveLost(seen); !undoing && len(landed) > 0 {
		return job.PoolChanged(s.Pool, "someone added "+model.List(landed, 5)+" as this job began; it may have been this job, if its journal has lost lines")
	}
	if s.exact {
		provisioner.Overtaken = func(seen *nodepool.Observation) bool { return s.overtaken(provisioner, seen) }
	}
	resumed, again := len(provisioner.Slots()) > 0, shortFact.Has(job, "")
	if err := requestMachines(job, provisioner, seen, s.Add, undoing); err != nil {
		return err
	}
	if resumed || time.Since(job.Started()) > staleRoom {
		provisioner.ReadRoom(ctx, again)
	}
	var ready int
	for {
		err = provisioner.Advance(ctx, seen)
		if ready = show(job, provisioner, s); err != nil {
			return fmt.Errorf("%s; %w", result(provisioner, ready, max(s.Add, s.Asked)), err)
		}
		if provisioner.Settled() {
			break
		}
		if seen, err = watch.Next(ctx); err != nil {
			return err
		}
	}
	if ready < s.Add { // the last read may still list what has been cleaned up
		if seen, err = nodepool.ObserveWatched(ctx, job, cluster, s.Pool); err != nil {
			return err
		}
	}
	size := len(seen.Members())
	lost := provisioner.Lost(seen)
	resize := nodepool.Resize{Before: s.Declared, By: ready, Count: max(s.From+ready, s.Floor), Size: size, Overtaken: len(lost) > 0, Baseline: s.Baseline}
	if err := nodepool.RecordResize(ctx, job, cluster, s.Pool, resize); err != nil {
		return err
	}
	switch {
	case undoing:
		job.Summary(fmt.Sprintf("kept the %d of %d that were Ready", ready-len(lost), s.Add))
	case s.exact && (len(provisioner.Failures()) == 0 || size == s.to()):
		if ready < s.Add {
			job.Summary(fmt.Sprintf("made %d of %s, as %s", ready, model.Count(s.Add, "machine"), s.baseline().Compare(seen, provisioner.Own(seen))))
		}
		return s.confirm(ctx, job, cluster, seen, provisioner.Own(seen))
	case len(lost) > 0 && ready == s.Add:
		return job.PoolChanged(s.Pool, "someone else removed "+model.List(lost, 5)+", which this job had made")
	case ready < s.Add:
		if err := shortFact.Set(job, "", true); err != nil {
			return err
		}
		return errors.New(result(provisioner, ready, max(s.Add, s.Asked)))
	}
	return nil
}

// result says how many machines are Ready, and why the rest are not.
func result(provisioner *grow.Provisioner, ready, total int) string {
	return strings.Join(append([]string{fmt.Sprintf("%d of %s are Ready", ready, model.Count(total, "machine"))}, provisioner.Failures()...), "; ")
}

// requestMachines gives the Provisioner one request for each machine, and takes them back for a cancel.
func requestMachines(job *ops.Job, provisioner *grow.Provisioner, seen *nodepool.Observation, count int, undoing bool) error {
	again := shortFact.Has(job, "")
	for i := range count {
		key := strconv.Itoa(i)
		err := provisioner.Want(grow.MachineRequest{Key: key})
		if err == nil && again && !undoing {
			err = provisioner.Again(key)
		}
		if err != nil {
			return err
		}
	}
	if err := provisioner.Adopt(provisioner.Unrecorded(seen, nil)); err != nil {
		return err
	}
	for i := 0; undoing && i < count; i++ {
		if err := provisioner.Drop(strconv.Itoa(i)); err != nil {
			return err
		}
	}
	return shortFact.Clear(job, "")
}

// show updates the pane, and returns how many machines are Ready.
func show(job *ops.Job, provisioner *grow.Provisioner, s spec) int {
	total := s.Add
	stages := map[grow.Stage]int{}
	for _, slot := range provisioner.Slots() {
		job.Step(provisioner.Step(slot))
		stages[slot.Stage]++
	}
	summary := fmt.Sprintf("%d of %d Ready", stages[grow.Ready], max(total, s.Asked))
	if s.Asked > total {
		summary += fmt.Sprintf(", %d left out by --partial", s.Asked-total)
	}
	if failed := stages[grow.Failed]; failed > 0 {
		summary += fmt.Sprintf(", %d failed", failed)
	}
	if causes := provisioner.FailedRequests(); causes != "" {
		summary += "; failed requests: " + causes
	}
	job.Summary(summary)
	job.Count(stages[grow.Ready], total)
	job.Table(provisioner.Table())
	return stages[grow.Ready]
}
