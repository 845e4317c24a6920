// Package mirror keeps a copy of a job's journal in a cluster, where every operator can read it.
//
// The copy is one record, which names the run that may add to it and holds the newest lines, and
// segments for the older ones. Each write of the record is conditional on its version. So a run
// learns at its next write that another has taken the job, and that is what fences it out.
//
// Mirror is the runner's side. Load, Post and Prune are everyone else's.
package mirror

import (
	"bytes"
	"context"
	"fmt"
	"regexp"

	"github.com/fleettui/fleettui/model"
)

// MaxSize is the size of the largest journal that a cluster holds.
const MaxSize = 32 << 20

const (
	// maxSegment fits in a ConfigMap's 1 MiB even if it does not compress.
	maxSegment  = 768 << 10
	maxSegments = 4096
)

// Records is a cluster's store of jobs. Its errors are *model.Fault.
type Records interface {
	ListJobs(ctx context.Context) ([]*model.SharedJob, error)
	// ReadJob returns nil for a job that has no record.
	ReadJob(ctx context.Context, id string) (*model.SharedJob, error)
	// RereadJob is ReadJob for the runner, and looks only where a rival with the same rights would write.
	RereadJob(ctx context.Context, job *model.SharedJob) (*model.SharedJob, error)
	// SaveJob conflicts unless the record is still as its Place says. With mayMove it may change namespace.
	SaveJob(ctx context.Context, job *model.SharedJob, mayMove bool) (*model.SharedJob, error)
	SaveSegment(ctx context.Context, id string, data []byte) (model.JournalSegment, error)
	// ReadSegment returns nil for a segment that is missing or damaged.
	ReadSegment(ctx context.Context, id string, segment model.JournalSegment) ([]byte, error)
	DeleteJob(ctx context.Context, id string) error
	// JournalNamespace finds, by dry runs, where this user's journals go.
	JournalNamespace(ctx context.Context) (string, error)
}

var idForm = regexp.MustCompile(`^[a-z][a-z0-9-]{0,61}[a-z0-9]$`)

// ValidID reports whether an ID from a cluster is safe as the name of a file and the value of a label.
func ValidID(id string) bool { return idForm.MatchString(id) }

// HeaderDigest identifies a job by its journal's first line.
func HeaderDigest(data []byte) string {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	return model.Digest(line)
}

// Extends reports whether a journal has all that the record's has.
func Extends(data []byte, job *model.SharedJob) bool {
	return job.Size >= 0 && job.Size <= len(data) && model.Digest(data[:job.Size]) == job.Digest
}

// Closed reports whether a fault is a refusal that trying again at once will not change.
func Closed(err error) bool {
	class := model.ClassOf(err)
	return class == model.FaultForbidden || class == model.FaultDenied || class == model.FaultInvalid || class == model.FaultReadOnly
}

// Damage says why a journal in a cluster cannot be used. It completes "the journal ...".
type Damage string

func (d Damage) Error() string { return string(d) }

// Load reads a record's whole journal. It fetches no segment that known, an earlier reading, has.
// Its error is a Damage or a fault.
func Load(ctx context.Context, records Records, job *model.SharedJob, known []byte) ([]byte, error) {
	switch {
	case job.Unreadable != "":
		return nil, Damage(job.Unreadable)
	case !ValidID(job.ID):
		return nil, Damage("is corrupt: no job has such an ID")
	case job.Outgrown:
		return nil, Damage(fmt.Sprintf("outgrew the limit of %d MiB, so only %s has all of it", MaxSize>>20, model.Clean(job.Operator)))
	case job.Size > MaxSize || len(job.Segments) > maxSegments:
		return nil, Damage(fmt.Sprintf("is larger than the limit of %d MiB", MaxSize>>20))
	}
	var data []byte
	for i, segment := range job.Segments {
		if segment.Size <= 0 || segment.Size > maxSegment || len(data)+segment.Size > job.Size {
			return nil, Damage("is corrupt: its segments do not add up")
		}
		part := stretch(known, len(data), segment)
		if part == nil {
			var err error
			if part, err = records.ReadSegment(ctx, job.ID, segment); err != nil {
				return nil, err
			}
		}
		if part == nil {
			return nil, Damage(fmt.Sprintf("is corrupt: its segment %d is missing or damaged", i+1))
		}
		data = append(data, part...)
	}
	data = append(data, job.Tail...)
	if len(data) != job.Size || !Extends(data, job) || HeaderDigest(data) != job.Header || !bytes.HasSuffix(data, []byte("\n")) {
		return nil, Damage("is corrupt: it does not match its digest")
	}
	return data, nil
}

// stretch is the part of data from that offset which is the segment, or nil.
func stretch(data []byte, offset int, segment model.JournalSegment) []byte {
	if segment.Size <= 0 || segment.Size > len(data)-offset {
		return nil
	}
	if part := data[offset : offset+segment.Size]; model.Digest(part) == segment.Digest {
		return part
	}
	return nil
}
