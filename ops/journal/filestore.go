package journal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fleettui/fleettui/ops/statefile"
)

const (
	journalSuffix = ".jsonl"
	controlSuffix = ".control"
	postPoll      = 50 * time.Millisecond
)

// FileStore is the folder that holds the jobs of one state directory. Each has a journal, ID.jsonl.
// run/ID holds what only matters while it runs: its lock file, its progress and posted controls.
type FileStore string

// NewFileStore touches no file until the store is used.
func NewFileStore(stateDir string) FileStore { return FileStore(filepath.Join(stateDir, "jobs")) }

// StateDir is the state directory that holds the store.
func (f FileStore) StateDir() string { return filepath.Dir(string(f)) }

func (f FileStore) Name(id string) string     { return filepath.Join(string(f), id+journalSuffix) }
func (f FileStore) runDir(id string) string   { return filepath.Join(string(f), "run", id) }
func (f FileStore) lockFile(id string) string { return filepath.Join(f.runDir(id), "lock") }
func (f FileStore) progressFile(id string) string {
	return filepath.Join(f.runDir(id), "progress.json")
}

func (f FileStore) Location() string {
	dir, _ := filepath.Abs(string(f)) // without it, the next run waits for the Lease to lapse
	return dir
}

func (f FileStore) IDs() ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), journalSuffix); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (f FileStore) Create(id string, line []byte) error {
	return statefile.Replace(f.Name(id), line, true)
}

func (f FileStore) Read(id string, from Position) ([]byte, Position, error) {
	file, err := os.Open(f.Name(id))
	if err != nil {
		return nil, from, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, from, err
	}
	if before, _ := from.Token.(os.FileInfo); !os.SameFile(info, before) || info.Size() < from.Offset {
		from = Position{Token: info}
	}
	data, err := io.ReadAll(io.NewSectionReader(file, from.Offset, math.MaxInt64))
	return data, from, err
}

func (f FileStore) Remove(id string) error {
	return errors.Join(os.Remove(f.Name(id)), os.RemoveAll(f.runDir(id)))
}

func (f FileStore) Progress(id string) []byte {
	data, _ := os.ReadFile(f.progressFile(id)) // the job may not have shared any yet
	return data
}

// Post writes a file, which the job's process removes once the control is in the journal.
func (f FileStore) Post(ctx context.Context, id string, control Control) (bool, error) {
	path := filepath.Join(f.runDir(id), fmt.Sprintf("%020d-%.4s%s", time.Now().UnixNano(), rand.Text(), controlSuffix))
	data, err := json.Marshal(control)
	if err == nil {
		err = statefile.Replace(path, data, false)
	}
	if err != nil {
		return false, err
	}
	for ctx.Err() == nil && f.Locked(id) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		time.Sleep(postPoll)
	}
	if errors.Is(os.Remove(path), fs.ErrNotExist) {
		return true, nil
	}
	return false, context.Cause(ctx)
}
