package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// What a cluster keeps is the same for all, so that no operator's config deletes another's journal.
const (
	keepEnded      = 50
	keepEndedFor   = 30 * 24 * time.Hour
	keepUnendedFor = 90 * 24 * time.Hour
)

// Prune deletes the records of jobs that ended long ago or before many others, and of those that
// nobody has resumed or cancelled for longer still. running names the jobs that have a live Lease.
func Prune(ctx context.Context, records Records, running func(id string) bool) error {
	jobs, err := records.ListJobs(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(jobs, func(a, b *model.SharedJob) int { return b.Written.Compare(a.Written) })
	ended := 0
	for _, job := range jobs {
		if job.Unreadable != "" || !ValidID(job.ID) {
			continue // it is reported until someone looks at it
		}
		age := time.Since(job.Written)
		if job.Ended {
			ended++
		}
		// A job's other clusters hear from it only when its state changes.
		abandoned := !job.Ended && age > keepUnendedFor && (job.Home == nil || job.State != "running") && !running(job.ID)
		if abandoned || job.Ended && (ended > keepEnded || age > keepEndedFor) {
			if err := records.DeleteJob(ctx, job.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
