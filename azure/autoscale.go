package azure

import (
	"bytes"
	"regexp"
)

var autoscaleObject = regexp.MustCompile(`("autoscale"\s*:\s*)(\{[^{}]*\})`)

// listAutoscale rewrites the older form of a pool's autoscale profile, one
// object, as the list that the SDK insists on.
func listAutoscale(body []byte) []byte {
	if !bytes.Contains(body, []byte(`"autoscale"`)) {
		return body
	}
	return autoscaleObject.ReplaceAll(body, []byte("$1[$2]"))
}
