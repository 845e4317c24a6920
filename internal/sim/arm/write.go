package arm

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// absent answers the delete of something that does not exist.
func absent() (reply, *failure) { return reply{status: http.StatusNoContent}, nil }

func (c *Cloud) deleteSlowly(r *call, doomed resource, state *string, remove func()) (reply, *failure) {
	*state = stateDeleting
	c.touch(doomed)
	op := c.newOperation(doomed)
	c.after(c.scn.Azure.DeleteLatency, func() {
		remove()
		op.finish(nil)
	})
	return r.accepted(op, doomed.head().Location)
}

func (c *Cloud) deleteGeneric(r *call) (reply, *failure) {
	found := c.resources[r.key]
	if found == nil {
		return absent()
	}
	c.remove(found)
	return reply{status: http.StatusOK}, nil
}

// checkLocation checks the region in the body of a PUT, against the resource's own if it exists.
func checkLocation(body *envelope, existing string) *failure {
	body.Location = scenario.Region(body.Location)
	switch {
	case body.Location == "":
		return badRequest("LocationRequired", "The location property is required for this definition.").atGateway()
	case !matchesIfSet(existing, body.Location):
		return fail(http.StatusConflict, "InvalidResourceLocation", "The resource already exists in location '%s'.", existing).atGateway()
	}
	return nil
}

// adopt gives a decoded body the identity of the request's path.
func (r *call) adopt(body *envelope) {
	adopted := newEnvelope(r.id, body.Location, time.Now())
	adopted.Tags, adopted.Zones = body.Tags, body.Zones
	*body = adopted
}

// servePut answers a Network PUT, which is done at once yet still names an operation.
func (c *Cloud) servePut(r *call, status int, made resource) (reply, *failure) {
	op := c.newOperation(made)
	op.finish(nil)
	r.track(op, made.head().Location)
	r.out.Del("Retry-After")
	return r.serve(status, made)
}

// decodeUpdate reads the body of a PUT or PATCH, and checks its tags and the request's preconditions.
func (r *call) decodeUpdate(into resource, etag string) *failure {
	if f := r.decode(into); f != nil {
		return f
	}
	return cmp.Or(checkTags(into.head().Tags), r.precondition(etag))
}

// precondition applies If-Match and If-None-Match; etag is empty if the resource does not exist.
func (r *call) precondition(etag string) *failure {
	match, noneMatch := r.Header.Get("If-Match"), r.Header.Get("If-None-Match")
	switch {
	case match != "" && noneMatch != "":
		return badRequest("BadRequest", "If-Match and If-None-Match cannot both be set.")
	case noneMatch == "*" && etag != "":
		return fail(http.StatusPreconditionFailed, "PreconditionFailed", "The resource '%s' already exists.", r.name)
	case match != "" && (etag == "" || match != "*" && strings.Trim(match, `"`) != strings.Trim(etag, `"`)):
		return fail(http.StatusPreconditionFailed, "PreconditionFailed", "The ETag %s does not match the current one of '%s'.", match, r.name)
	}
	return nil
}
