package arm

import (
	"maps"
	"net/http"
	"strings"
	"unicode/utf8"
)

// The tags by which fleettui marks what it makes.
const (
	tagCluster = "fleettui-cluster"
	tagPool    = "fleettui-pool"
	tagCreated = "fleettui-created"
)

func checkTags(tags map[string]string) *failure {
	if len(tags) > 50 {
		return badRequest("TooManyTags", "Too many tags were specified. Requested tag count: '%d'. Maximum number of tags allowed: '50'.", len(tags)).atGateway()
	}
	seen := map[string]bool{}
	for name, value := range tags {
		switch {
		case name == "" || strings.ContainsAny(name, `<>%&\?/`):
			return badRequest("InvalidTagNameCharacters", `The tag name '%s' is empty or has reserved characters '<,>,%%,&,\,?,/'.`, name).atGateway()
		case utf8.RuneCountInString(name) > 512:
			return badRequest("InvalidTagNameLength", "A tag name is longer than 512 characters.").atGateway()
		case utf8.RuneCountInString(value) > 256:
			return badRequest("InvalidTagValueLength", "The value of tag '%s' is longer than 256 characters.", name).atGateway()
		case seen[strings.ToLower(name)]:
			return badRequest("DuplicateTagName", "The tag name '%s' is used twice; names ignore case.", name).atGateway()
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

func tagValue(tags map[string]string, name string) string {
	for key, value := range tags {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// merged returns a new map in which later layers win.
func merged(layers ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, layer := range layers {
		maps.Copy(result, layer)
	}
	return result
}

// patchTags replaces all of a resource's tags, as Azure's PATCH does.
func (c *Cloud) patchTags(r *call) (reply, *failure) {
	found := c.resources[r.key]
	if found == nil {
		return reply{}, notFound(r.address)
	}
	var body envelope
	if f := r.decodeUpdate(&body, found.head().ETag); f != nil {
		return reply{}, f
	}
	if body.Tags != nil {
		found.head().Tags = body.Tags
		c.touch(found)
	}
	return r.serve(http.StatusOK, found)
}
