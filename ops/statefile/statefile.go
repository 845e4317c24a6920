// Package statefile reads and writes the files of the state directory, which several processes may share.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const version = 1

// JSON is the name of a file that holds one small value of type T.
type JSON[T any] string

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Load returns the value, or its zero if the file does not exist.
func (f JSON[T]) Load(dir string) (T, error) {
	path := filepath.Join(dir, string(f))
	var stored envelope[T]
	err := ReadJSON(path, &stored)
	switch {
	case stored.Version > version:
		err = fmt.Errorf("%s was written by a newer fleettui; upgrade, or choose another --state-dir", path)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
		err = fmt.Errorf("%s cannot be read: %w; move it away to start it afresh", path, err)
	}
	return stored.Data, err
}

// Update changes the value under a lock, and returns the result.
func (f JSON[T]) Update(dir string, change func(*T)) (value T, err error) {
	if err = os.MkdirAll(dir, DirMode); err != nil {
		return value, err
	}
	path := filepath.Join(dir, string(f))
	lock := flock.New(path+".lock", flock.SetPermissions(FileMode))
	if err = lock.Lock(); err != nil {
		return value, err
	}
	defer func() { _ = lock.Close() }()
	if value, err = f.Load(dir); err != nil {
		return value, err
	}
	change(&value)
	data, err := json.Marshal(envelope[T]{version, value})
	if err != nil {
		return value, err
	}
	return value, Replace(path, data, true)
}
