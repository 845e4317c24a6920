package arm

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// limiter is the service that enforces a limit. Each has its own headers and error.
type limiter int

const (
	byARM limiter = iota
	byGraph
	byCompute
	byNetwork
	byAKS
)

// limit is a token bucket, or a fixed window if it has one.
type limit struct {
	by          limiter
	name        string
	size        float64
	perSecond   float64
	window      time.Duration
	perResource bool
}

var (
	armLimits = map[scenario.Limits]map[string]*limit{
		scenario.PublicLimits: {
			"reads":   {name: "reads", size: 250, perSecond: 25},
			"writes":  {name: "writes", size: 200, perSecond: 10},
			"deletes": {name: "deletes", size: 200, perSecond: 10},
		},
		scenario.HourlyLimits: {
			"reads":   {name: "reads", size: 12000, window: time.Hour},
			"writes":  {name: "writes", size: 1200, window: time.Hour},
			"deletes": {name: "deletes", size: 15000, window: time.Hour},
		},
	}
	graphQuota = &limit{by: byGraph, size: 15, window: 5 * time.Second}

	networkReads  = &limit{by: byNetwork, name: "read", size: 10000, window: 5 * time.Minute}
	networkWrites = &limit{by: byNetwork, name: "write", size: 1000, window: 5 * time.Minute}

	vmCreate          = computeLimits("PutVM", 4, 500)
	vmUpdate          = computeLimits("UpdateVM", 4, 500)
	vmDelete          = computeLimits("DeleteVM", 4, 500)
	vmGet             = computeLimits("LowCostGet", 12, 8000)
	vmList            = computeLimit("HighCostGetSubscriptionMaximum", 300)
	scaleSetUpdate    = computeLimits("UpdateVMScaleSet", 4, 500)
	scaleSetDeleteVMs = computeLimits("VMScaleSetActions", 4, 500)
	scaleSetGet       = computeLimits("GetVMScaleSet", 12, 800)
	scaleSetList      = computeLimit("ListVMScaleSetSubscriptionMaximum", 360)
	instanceList      = computeLimits("HighCostGetVMScaleSet", 10, 360)
	instanceGet       = computeLimits("GetVMScaleSetVM", 12, 2000)
	instanceUpdate    = computeLimits("UpdateVMScaleSetVM", 4, 500)
	instanceDelete    = computeLimits("DeleteVMScaleSetVM", 4, 500)
	computePoll       = computeLimits("GetOperation", 15, 5000)

	aksPutPool             = &limit{by: byAKS, name: "PutAgentPool", size: 20, perSecond: 1.0 / 60, perResource: true}
	aksPutCluster          = &limit{by: byAKS, name: "PutManagedCluster", size: 20, perSecond: 1.0 / 60, perResource: true}
	aksGetCluster          = &limit{by: byAKS, name: "GetManagedCluster", size: 60, perSecond: 1, perResource: true}
	aksListClusters        = &limit{by: byAKS, name: "ListManagedClusters", size: 500, perSecond: 1}
	aksListClustersInGroup = &limit{by: byAKS, name: "ListManagedClustersByResourceGroup", size: 60, perSecond: 1, perResource: true}
	aksPoll                = &limit{by: byAKS, name: "GetOperationStatus", size: 200, perSecond: 2}
	aksOther               = &limit{by: byAKS, name: "Default", size: 60, perSecond: 1}
)

// computeLimit is one of Compute's buckets, which all hold three minutes of refill.
func computeLimit(name string, perMinute float64) *limit {
	return &limit{by: byCompute, name: name, size: 3 * perMinute, perSecond: perMinute / 60}
}

func computeLimits(name string, resourcePerMinute, subscriptionPerMinute float64) []*limit {
	resource := computeLimit(name+"Resource", resourcePerMinute)
	resource.perResource = true
	return []*limit{computeLimit(name+"SubscriptionMaximum", subscriptionPerMinute), resource}
}

type bucketKey struct {
	*limit
	scope string
}

type bucket struct {
	*limit
	tokens float64
	since  time.Time // The last refill, or the start of the window.
}

// refill brings the bucket up to now, and returns how long it is until a token or the next window.
func (b *bucket) refill(now time.Time) time.Duration {
	if b.window > 0 {
		if now.Sub(b.since) >= b.window {
			b.tokens, b.since = b.size, now
		}
		return b.window - now.Sub(b.since)
	}
	b.tokens = min(b.size, b.tokens+now.Sub(b.since).Seconds()*b.perSecond)
	b.since = now
	return time.Duration((1 - b.tokens) / b.perSecond * float64(time.Second))
}

// throttle charges a request to ARM's bucket and then to its provider's.
func (c *Cloud) throttle(r *call) *failure {
	buckets := armLimits[c.scn.Azure.Limits]
	if buckets == nil {
		return nil
	}
	limits := r.route.limits
	if r.subscription != "" {
		class := "writes"
		switch r.Method {
		case get:
			class = "reads"
		case del:
			class = "deletes"
		}
		limits = append([]*limit{buckets[class]}, limits...)
	}
	now := time.Now()
	for _, l := range limits {
		key := bucketKey{l, c.scopeOf(l, r)}
		b := c.buckets[key]
		if b == nil {
			b = &bucket{limit: l, tokens: l.size, since: now}
			c.buckets[key] = b
		}
		wait := b.refill(now)
		const rounding = 1e-6 // A client that waits exactly as long as it must is on time.
		granted := b.tokens >= 1-rounding
		if granted {
			b.tokens--
		}
		l.report(r.out, int(math.Max(b.tokens+rounding, 0)), wait)
		if !granted {
			return l.refusal(r, wholeSeconds(wait))
		}
	}
	return nil
}

func (c *Cloud) scopeOf(l *limit, r *call) string {
	subject := r.key
	if r.name == "" && l.by == byCompute { // An action or a list counts against what it acts on.
		subject = parent(subject, 1)
	}
	switch {
	case l.perResource:
		return subject
	case l.by != byCompute:
		return r.subscription
	}
	if found := c.resources[subject]; found != nil {
		return r.subscription + "/" + found.head().Location
	}
	var created envelope
	_ = r.decode(&created) // Without a location, the subscription alone is the scope.
	return r.subscription + "/" + scenario.Region(created.Location)
}

func (l *limit) report(header http.Header, remaining int, wait time.Duration) {
	switch l.by {
	case byARM:
		header.Set("x-ms-ratelimit-remaining-subscription-"+l.name, fmt.Sprint(remaining))
	case byGraph:
		header.Set("x-ms-ratelimit-remaining-tenant-resource-requests", fmt.Sprint(remaining))
		header.Set("x-ms-user-quota-remaining", fmt.Sprint(remaining))
		header.Set("x-ms-user-quota-resets-after", time.Time{}.Add(wholeSeconds(wait)).Format(time.TimeOnly))
	case byCompute:
		const name = "x-ms-ratelimit-remaining-resource"
		header.Set(name, strings.TrimPrefix(fmt.Sprintf("%s,Microsoft.Compute/%s;%d", header.Get(name), l.name, remaining), ","))
	}
}

func (l *limit) refusal(r *call, wait time.Duration) *failure {
	f := &failure{status: http.StatusTooManyRequests, retryAfter: wait}
	switch l.by {
	case byARM:
		f.Code, f.gateway = "SubscriptionRequestsThrottled", true
		f.Message = fmt.Sprintf("Number of %s for subscription '%s' exceeded the limit. Please try again after '%.0f' seconds.", l.name, r.subscription, wait.Seconds())
	case byGraph:
		f.Code, f.Message = "RateLimiting", "Client application has been throttled and should not attempt to repeat the request until an amount of time has elapsed."
	case byCompute:
		f.Code, f.Message = "OperationNotAllowed", "The server rejected the request because too many requests have been received for this subscription."
		f.Details = []*failure{{Code: "TooManyRequests", Target: l.name, Message: fmt.Sprintf(`{"operationGroup":%q,"allowedRequestCount":%.0f}`, l.name, l.size)}}
	case byNetwork:
		f.Code, f.Message = "TooManyRequests", fmt.Sprintf("The limit of %.0f %s operations in 5 minutes has been exceeded.", l.size, l.name)
	case byAKS:
		f.Code, f.Message = "Throttled", fmt.Sprintf("The %sHandler request limit has been exceeded, please retry again in %.0f seconds.", l.name, wait.Seconds())
	}
	return f
}
