package mend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

// notices are how long Azure announces each action to a VM before it begins. It publishes none for a reimage.
var notices = map[model.VMAction]time.Duration{model.Restart: 15 * time.Minute, model.Redeploy: 10 * time.Minute}

// verdict is what has become of an action that may have been sent.
type verdict int

const (
	pending verdict = iota
	over
	neverTaken
)

// awaitAction returns once the action is over, or is known to have failed or never to have been taken. The last two void it.
func (r *runner) awaitAction(ctx context.Context, t target) error {
	write, _ := sent(r.job, r.action, t)
	void := func(state *progress) { state.Void = write.Seq }
	var operation model.Operation
	if write.Accepted() {
		operation = write.Outcome.Operation
	}
	patience, began, drains := limit{job: r.job}, time.Now(), 0
	for {
		if err := pause(ctx, began); err != nil {
			return err
		}
		found, err := pending, error(nil)
		if operation != "" {
			switch state, err := r.job.Poll(ctx, operation); {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil: // it has expired, or cannot be read; the VM itself will tell
				operation = ""
			case state.Fault != nil:
				return errors.Join(fmt.Errorf("its %s failed, and a resume sends it again: %w", r.action, state.Fault), r.record(t, void))
			case state.Done:
				found = over
			}
		} else if found, err = r.judgeByState(ctx, t, write); err != nil {
			return err
		}
		options := r.options()
		switch longest := options.NoticeTimeout + options.JoinTimeout; {
		case found == over:
			r.watch.Refresh()
			return r.record(t, func(state *progress) { state.Over = true })
		case found == neverTaken:
			r.job.Logf("%s: its VM shows no sign of the %s after %s, so Azure never took it", t.Name, r.action, model.Short(options.NoticeTimeout))
			return r.record(t, void)
		case !time.Now().Before(patience.end(longest)):
			return fmt.Errorf("its %s has not ended within %s; look at the activity log of its resource group", r.action, model.Short(longest))
		}
		var node *model.Node
		if m := r.watched(t); m != nil {
			node = m.Node
		}
		// Azure cannot be called off, so a node that someone opens during the notice has to be emptied again.
		if node.Ready() && !node.Unschedulable && !r.state(t).rebooted(node) && drains < mostTries && !r.drainer.Skipped(t.MachineRef) {
			drains++
			r.job.Logf("%s is drained again, as it was uncordoned while Azure has yet to %s it", t.Name, r.action)
			if err := r.drain(ctx, t, node); err != nil && ctx.Err() == nil {
				r.job.Logf("warning: %s may go down with pods on it: %v", t.Name, err)
			}
		}
		r.showSent(t, write, node, patience.end(options.NoticeTimeout+options.JoinTimeout))
	}
}

// judgeByState is for an action with no operation to follow, as when its answer was lost.
// Azure may show nothing at all during its notice, so no sign counts as none only after that.
func (r *runner) judgeByState(ctx context.Context, t target, write journal.Write) (verdict, error) {
	state := r.state(t)
	noticeOver := time.Since(state.Sent) >= r.options().NoticeTimeout
	vm, err := r.readVM(ctx, t)
	if err != nil || !model.Settled(vm.State) {
		return pending, err
	}
	var node *model.Node
	if m := r.watched(t); m != nil && m.Node != nil {
		if node, err = r.drainer.NodeNamed(ctx, m.Node.Name); err != nil {
			return pending, err
		}
	}
	sameBoot := state.BootID != "" && node.Ready() && node.BootID == state.BootID
	// Azure dates the end of a VM's last operation. If that stands, a new boot was not Azure's doing.
	untouched := !state.Provisioned.IsZero() && vm.Provisioned.Equal(state.Provisioned)
	switch rebooted := state.rebooted(node); {
	case rebooted && state.BootID != "" && !untouched:
		return over, nil
	case !noticeOver:
		return pending, nil
	case write.Accepted() || rebooted:
		return over, nil
	case sameBoot && (untouched || state.Provisioned.IsZero() || time.Since(vm.Provisioned) > staleStatus), untouched:
		return neverTaken, nil
	case sameBoot:
		return pending, nil
	}
	return over, nil // a silent node proves nothing, so the action is not sent again
}

// staleStatus is how long after a reboot its Node may still show the boot before as Ready.
const staleStatus = 2 * time.Minute

func (r *runner) showSent(t target, write journal.Write, node *model.Node, deadline time.Time) {
	state, stage := r.state(t), string(r.action)
	noticeEnds := state.Sent.Add(notices[r.action])
	switch {
	case !write.Accepted():
		r.show(t, stage, fmt.Sprintf("Azure's answer was lost; waits to see whether it took the %s, which is not sent twice", r.action), state.Sent.Add(r.options().NoticeTimeout))
	case time.Now().Before(noticeEnds) && !state.rebooted(node) && (node == nil || node.Ready() || node.Condition("Ready").Since.Before(state.Sent.Truncate(time.Second))):
		r.show(t, stage, fmt.Sprintf("waits out Azure's notice: a %s is announced to the VM for up to %s first", r.action, model.Short(notices[r.action])), noticeEnds)
	default:
		r.show(t, stage, "waits for Azure to finish", deadline)
	}
}
