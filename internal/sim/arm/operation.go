package arm

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const statusInProgress = "InProgress"

// operation is a long-running operation. Its exported fields are the body of a poll.
type operation struct {
	Name      string    `json:"name"`
	Status    string    `json:"status"`
	StartTime time.Time `json:"startTime"`
	EndTime   time.Time `json:"endTime,omitzero"`
	Error     *failure  `json:"error,omitempty"`

	subject *envelope
	action  string
	percent float64
}

func (c *Cloud) newOperation(subject resource) *operation {
	op := &operation{Name: c.guid(), Status: statusInProgress, StartTime: time.Now().UTC(), subject: subject.head()}
	c.operations[op.Name] = op
	return op
}

func (op *operation) done() bool { return !op.EndTime.IsZero() }

func (op *operation) finish(f *failure) {
	if op.done() {
		return
	}
	op.Status, op.Error, op.EndTime = outcome(f), f, time.Now().UTC()
	if f == nil {
		op.percent = 100
	}
}

func outcome(f *failure) string {
	switch {
	case f == nil:
		return stateSucceeded
	case f.Code == preempted().Code || f.Code == stateCanceled:
		return stateCanceled
	}
	return stateFailed
}

// joinAll returns a callback that calls done, with the first failure, on its nth call.
func joinAll(n int, done func(*failure)) func(*failure) {
	var first *failure
	return func(f *failure) {
		if first == nil {
			first = f
		}
		if n--; n == 0 {
			done(first)
		}
	}
}

// track points the client at an operation. As in Azure, a PUT or PATCH gets no Location.
func (r *call) track(op *operation, location string) {
	r.started = op
	provider, _, _ := strings.Cut(op.subject.resourceType, "/")
	base := "/subscriptions/" + r.subscription + "/providers/" + provider + "/locations/" + location
	params := url.Values{"api-version": {r.params.Get("api-version")}}
	r.out.Set("Azure-AsyncOperation", r.link(base+"/operations/"+op.Name, params))
	r.setRetryAfter(time.Second)
	switch {
	case r.Method == put || r.Method == patch:
	case strings.EqualFold(provider, "Microsoft.Compute"):
		params.Set("monitor", "true")
		r.out.Set("Location", r.link(base+"/operations/"+op.Name, params))
	default:
		r.out.Set("Location", r.link(base+"/operationresults/"+op.Name, params))
	}
}

func (r *call) accepted(op *operation, location string) (reply, *failure) {
	r.track(op, location)
	return reply{status: http.StatusAccepted}, nil
}

func (c *Cloud) pollOperation(r *call) (reply, *failure) {
	op := c.operations[strings.ToLower(r.name)]
	if op == nil || op.subject.subscription != r.subscription {
		return reply{}, fail(http.StatusNotFound, "NotFound", "The operation '%s' was not found.", r.name)
	}
	byCompute := strings.HasPrefix(r.kind, "microsoft.compute/")
	if !op.done() {
		r.setRetryAfter(time.Second)
		if byCompute && time.Since(op.StartTime) > 20*time.Second {
			r.setRetryAfter(4 * time.Second) // Any faster would drain the operation's own bucket.
		}
	}
	switch viaLocation := r.params.Has("monitor") || strings.HasSuffix(r.kind, "/operationresults"); {
	case !viaLocation:
		return ok(*op)
	case !op.done():
		r.out.Set("Location", r.link(r.id, r.params))
		return reply{status: http.StatusAccepted}, nil
	case op.Error != nil:
		return reply{}, op.Error
	case byCompute:
		return reply{status: http.StatusOK}, nil
	}
	return reply{status: http.StatusNoContent}, nil
}
