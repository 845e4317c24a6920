package arm

import (
	"encoding/json"
	"regexp"
)

// olderAKSPreview holds a VirtualMachines pool's autoscale profile as one object. Later versions hold a list.
const olderAKSPreview = "2025-09-02-preview"

var (
	autoscaleAsList   = regexp.MustCompile(`("autoscale"\s*:\s*)\[([^\]]*)\]`)
	autoscaleAsObject = regexp.MustCompile(`("autoscale"\s*:\s*)(\{[^}]*\})`)
)

// handle runs the route's handler, which knows only the newest form of a document.
func (c *Cloud) handle(r *call) (reply, *failure) {
	if r.params.Get("api-version") != olderAKSPreview {
		return r.route.handle(c, r)
	}
	if autoscaleAsList.Match(r.body) {
		return reply{}, badRequest("UnmarshalError", "The autoscale profile must be an object in api-version %s.", olderAKSPreview)
	}
	r.body = autoscaleAsObject.ReplaceAll(r.body, []byte("$1[$2]"))
	answer, f := r.route.handle(c, r)
	if answer.body != nil {
		answer.body = json.RawMessage(autoscaleAsList.ReplaceAll(must(json.Marshal(answer.body)), []byte("$1$2")))
	}
	return answer, f
}
