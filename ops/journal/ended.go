package journal

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"time"
)

// Ended says when a job came to a final state, if the store can tell without reading all of its
// journal. Zero only means that the caller must read it to know.
func Ended(store Store, id string) time.Time {
	if files, ok := store.(interface{ Ended(id string) time.Time }); ok {
		return files.Ended(id)
	}
	return time.Time{}
}

var (
	headerStart = fmt.Appendf(nil, `{"version":%d,`, Version)
	finalStart  = regexp.MustCompile(`^\{"time":"([^"]*)","change":\{"state":"(` + string(StateSucceeded) + `|` + string(StateCancelled) + `)"`)
)

// Ended looks only at the journal's version and at its last line.
func (f FileStore) Ended(id string) (ended time.Time) {
	file, err := os.Open(f.Name(id))
	if err != nil {
		return ended
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	head := make([]byte, len(headerStart))
	if _, readErr := file.ReadAt(head, 0); err != nil || readErr != nil || !bytes.Equal(head, headerStart) {
		return ended
	}
	// The last line holds the job's progress, so it can be of any length.
	for length := int64(4 << 10); ; length *= 8 {
		tail := make([]byte, min(length, info.Size()))
		if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
			return ended
		}
		lines, whole := bytes.CutSuffix(tail, []byte("\n"))
		if at := bytes.LastIndexByte(lines, '\n'); !whole || at >= 0 || length >= info.Size() {
			if match := finalStart.FindSubmatch(lines[at+1:]); whole && match != nil {
				ended, _ = time.Parse(time.RFC3339, string(match[1])) // zero if it is corrupt
			}
			return ended
		}
	}
}
