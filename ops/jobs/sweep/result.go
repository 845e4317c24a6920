package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// observe looks again for what the latest pass deleted. A target that was skipped, as one in use is, does not fail the job.
func observe(ctx context.Context, job *ops.Job, s spec) ops.Result {
	current, recorded := currentPass(job, s), results.All(job)
	final := finalReads{job: job, spec: s, listings: map[listKey]listing{}, failures: map[listKey]error{}}
	var latest []ops.TargetResult
	for _, t := range current.Targets {
		r, ended := recorded[current.key(t.ID)]
		delete(recorded, current.key(t.ID))
		if !ended {
			r = result{target: t, Outcome: outcomePending}
		}
		target := r.forResult(job)
		if target.Outcome == ops.Done {
			switch there, err := final.exists(ctx, t); {
			case err != nil:
				target = job.Unread(target, err)
			case there:
				target = target.As(ops.Held, "it was deleted, yet something has its ID now; a new sweep judges that")
			}
		}
		latest = append(latest, target)
	}
	found := ops.Result{Verb: "deleted", Saved: saving(job)}
	for _, key := range slices.Sorted(maps.Keys(recorded)) { // what earlier passes failed at, later ones took again
		if target := recorded[key].forResult(job); target.Outcome == ops.Done {
			found.Targets = append(found.Targets, target)
		}
	}
	found.Targets = append(found.Targets, latest...)
	return found
}

func (r result) forResult(job *ops.Job) ops.TargetResult {
	target := ops.TargetResult{Name: r.Name, ID: string(r.ID), Group: r.Cluster}
	switch r.Outcome {
	case outcomeDeleted, outcomeGone:
		return target.As(ops.Done, cmp.Or(r.Reason, string(r.Outcome)))
	case outcomeSkipped:
		return target.AsUnneeded(r.Reason)
	case outcomeBarred, outcomeFailed:
		return target.As(ops.Held, r.Reason)
	case outcomePending:
	}
	begun := false
	for _, write := range job.Writes() {
		begun = begun || r.ID.Is(model.ID(write.Target)) || write.Target == r.label()
	}
	return job.Undone(target, "its delete was sent, and not seen to end", begun)
}

// finalReads lists each resource group once.
type finalReads struct {
	job      *ops.Job
	spec     spec
	listings map[listKey]listing
	failures map[listKey]error
}

func (f finalReads) exists(ctx context.Context, t target) (bool, error) {
	if t.Kind == model.OrphanNode {
		return f.nodeExists(ctx, t)
	}
	at := listKeyOf(t.ID)
	if _, read := f.listings[at]; !read {
		f.listings[at], f.failures[at] = ops.FinalRead(ctx, f.job, func(ctx context.Context) (listing, error) { return list(ctx, f.job.Cloud, at) })
	}
	if _, listed := f.listings[at].byKey[t.ID.Key()]; !listed {
		return false, f.failures[at]
	}
	// A list may trail a delete.
	return ops.FinalRead(ctx, f.job, func(ctx context.Context) (bool, error) {
		_, err := ops.ReadCandidate(ctx, f.job.Cloud, t.ID)
		if gone(err) {
			return false, nil
		}
		return err == nil, err
	})
}

func (f finalReads) nodeExists(ctx context.Context, t target) (bool, error) {
	for _, site := range f.spec.Sites {
		if site.Cluster.Name != t.Cluster {
			continue
		}
		cluster, err := f.job.Cluster(site.Cluster)
		if err != nil {
			return false, err
		}
		node, err := ops.FinalRead(ctx, f.job, func(ctx context.Context) (*model.Node, error) { return cluster.ReadNode(ctx, t.Name) })
		if gone(err) {
			return false, nil
		}
		return err == nil && node.UID == t.Revision, err
	}
	return false, nil
}
