package ops

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const journalSuffix = ".jsonl"

// folder is where the jobs of one state directory live. Beside the journals,
// run/ holds what only matters while a job runs: its lock, its progress and
// the controls that other processes send it.
type folder string

func (f folder) journal(id string) string  { return filepath.Join(string(f), id+journalSuffix) }
func (f folder) runDir(id string) string   { return filepath.Join(string(f), "run", id) }
func (f folder) lockFile(id string) string { return filepath.Join(f.runDir(id), "lock") }
func (f folder) progress(id string) string { return filepath.Join(f.runDir(id), "progress.json") }

func (f folder) ids() ([]string, error) {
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

// create writes a journal's first line, whole or not at all.
func (f folder) create(header *Header) error {
	line, err := json.Marshal(Record{Version: JournalVersion, Time: time.Now().UTC(), Header: header})
	if err == nil {
		err = replaceFile(f.journal(header.ID), append(line, '\n'), true)
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}

// post leaves a control for the job's owner, and returns the file that the owner removes.
func (f folder) post(id string, control Control) (string, error) {
	path := filepath.Join(f.runDir(id), fmt.Sprintf("%020d-%s.control", time.Now().UnixNano(), Token(4)))
	data, err := json.Marshal(control)
	if err != nil {
		return "", err
	}
	return path, replaceFile(path, data, false)
}

// collect hands the posted controls to receive, oldest first.
func (f folder) collect(id string, receive func(Control) error) {
	entries, _ := os.ReadDir(f.runDir(id)) // an unreadable inbox times its senders out
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".control" {
			continue
		}
		path := filepath.Join(f.runDir(id), entry.Name())
		var control Control
		if readJSON(path, &control) == nil && receive(control) == nil {
			_ = os.Remove(path)
		}
	}
}
