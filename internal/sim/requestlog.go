package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/fleettui/fleettui/internal/sim/arm"
)

// requestLog writes one line a request. A log with holes would mislead, so a failed write ends the run.
type requestLog struct {
	mu   sync.Mutex
	file *os.File
	fail func(error)
}

func (l *requestLog) append(request arm.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	encoder := json.NewEncoder(l.file)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(request); err != nil {
		l.fail(fmt.Errorf("writing the request log: %w", err))
	}
}
