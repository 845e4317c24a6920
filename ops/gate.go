package ops

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// AskGate is gate.Check for a job. After a fault that it had to outwait it returns
// ErrWaited, since the read of Azure that the request rests on has grown old too.
func (j *Job) AskGate(ctx context.Context, cluster Cluster, request gate.Request) (pass gate.Pass, holds map[*model.Machine]*gate.Hold, err error) {
	const longestWait = 10 * time.Second
	began := time.Now()
	err = j.retry(ctx, true, func() error {
		waited := time.Since(began) > longestWait
		if pass, holds, err = gate.Check(ctx, cluster, request); err == nil && waited {
			return ErrWaited
		}
		return err
	})
	return pass, holds, err
}

// Consent adds to a consent the local data that the job's plan gave up. flag is --delete-local-data.
func (j *Job) Consent(consent gate.Consent, flag bool) gate.Consent {
	plan := j.run.plan
	consent.LocalVolumes, consent.AnyLocalData = plan.LocalData.Volumes, flag && (plan.LocalData.Any || plan.Standing)
	consent.Planned = j.Started()
	return consent
}
