package ratelimit

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
)

var secondsInMessage = regexp.MustCompile(`(?i)after '?(\d+)'? seconds`)

// RetryAfter is how long Azure asked us to wait. A throttle always gets some time.
func RetryAfter(header http.Header, fault *model.Fault) time.Duration {
	const unstated, longest = 10 * time.Second, time.Hour
	text := header.Get("Retry-After")
	if match := secondsInMessage.FindStringSubmatch(fault.Message); text == "" && match != nil {
		text = match[1]
	}
	var wait time.Duration
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(text); err == nil {
		wait = time.Until(date)
	} else if fault.Class == model.FaultThrottled {
		wait = cmp.Or(graphReset(header), unstated)
	}
	if fault.Class == model.FaultThrottled {
		wait = max(wait, time.Second)
	}
	return min(max(wait, 0), longest)
}

// graphReset is the time until the user's Resource Graph quota is whole again, or 0.
func graphReset(header http.Header) time.Duration {
	clock, err := time.Parse(time.TimeOnly, header.Get("x-ms-user-quota-resets-after"))
	if err != nil {
		return 0
	}
	return max(clock.Sub(clock.Truncate(24*time.Hour)), time.Second)
}
