package drain

import (
	"time"

	"github.com/fleettui/fleettui/ops"
)

// stopwatch measures how long a job has been free to act.
type stopwatch struct {
	last    time.Time
	frozen  bool
	elapsed time.Duration
}

// stall is a gap between laps that only an outage or a suspended process explains.
const stall = 15 * time.Second

// lap returns the time since the last lap that does not count.
func (s *stopwatch) lap(job *ops.Job, now time.Time) (lost time.Duration) {
	if !s.last.IsZero() {
		if gap := now.Sub(s.last); s.frozen || gap > stall {
			lost = gap
		} else {
			s.elapsed += gap
		}
	}
	s.last, s.frozen = now, job.Frozen()
	return lost
}
