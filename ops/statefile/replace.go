package statefile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// The state directory is for its owner alone.
const (
	FileMode = 0o600
	DirMode  = 0o700
)

// ReadJSON decodes a file.
func ReadJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Replace writes a private file so that a reader sees the old content or the new.
// If durable, the new content also survives a crash of the machine.
func Replace(path string, data []byte, durable bool) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, DirMode); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err == nil && durable {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	if durable {
		syncFolder(dir)
	}
	return nil
}

// syncFolder makes a new name durable where the platform can sync a folder.
func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
