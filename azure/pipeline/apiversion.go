package pipeline

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// The SDK sends the newest api-versions. A sovereign cloud or a region may not
// have them yet, and AKS retires its previews. ARM then refuses the request
// before any provider sees it, and lists the versions that it does serve.
var (
	servedVersions = regexp.MustCompile(`The supported (?:api-)?versions are '([^']*)'`)
	publicVersion  = regexp.MustCompile(`^\d{4}-\d\d-\d\d(-preview)?$`)
)

// Older versions may ignore If-Match, on which our writes rely.
const (
	oldestVersion    = "2024-01-01"
	oldestAKSVersion = "2024-09-01"
)

// apiVersions remembers what to send in place of a version that was refused.
type apiVersions struct{ instead sync.Map }

// versionKey leaves out the method, so that a resource is written at the version at which it was read.
type versionKey struct{ subscription, resourceType, asked string }

func versionKeyOf(link *url.URL) versionKey {
	key := versionKey{asked: link.Query().Get("api-version")}
	path := strings.ToLower(link.Path)
	key.subscription = model.ID(path).Subscription()
	if at := strings.LastIndex(path, "/providers/"); at >= 0 {
		// After the provider, types and names alternate.
		for i, segment := range strings.Split(path[at+len("/providers/"):], "/") {
			if i == 0 || i%2 == 1 {
				key.resourceType += segment + "/"
			}
		}
	}
	return key
}

func isPreview(version string) bool { return strings.HasSuffix(version, "-preview") }

// apply gives the link the version that is known to be served, if there is one.
func (v *apiVersions) apply(key versionKey, link *url.URL) {
	if version, known := v.instead.Load(key); known {
		setQuery(link, url.Values{"api-version": {version.(string)}})
	}
}

// fallBack reports whether the refusal offers an older version than the one sent.
// A newer one is never taken: a write would drop the fields that the SDK does not know.
func (v *apiVersions) fallBack(key versionKey, sent string, refused armerror.Body) bool {
	offer := servedVersions.FindStringSubmatch(refused.Message)
	if offer == nil {
		return false
	}
	oldest, best, bestPreview := oldestVersion, "", ""
	if strings.HasPrefix(key.resourceType, "microsoft.containerservice/") {
		oldest = oldestAKSVersion
	}
	for version := range strings.SplitSeq(offer[1], ",") {
		switch version = strings.TrimSpace(version); {
		case version == sent:
			return false // it is the location that is not served
		case publicVersion.MatchString(version) && version >= oldest && version < sent:
			best = max(best, version)
			if isPreview(version) {
				bestPreview = max(bestPreview, version)
			}
		}
	}
	if isPreview(sent) {
		// AKS's stable versions show nothing of a machine but its VM and addresses.
		best = cmp.Or(bestPreview, best)
	}
	if best == "" {
		return false
	}
	v.instead.Store(key, best)
	return true
}
