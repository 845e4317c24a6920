package ops

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const stateFileVersion = 1

// StateFile is a small value that outlives the process, shared by every
// fleettui that uses the state directory. Its value is the file's name.
type StateFile[T any] string

type stateEnvelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Load returns the value, or its zero if the file does not exist.
func (f StateFile[T]) Load(env *Env) (T, error) {
	path := filepath.Join(env.StateDir, string(f))
	var stored stateEnvelope[T]
	err := readJSON(path, &stored)
	switch {
	case stored.Version > stateFileVersion:
		err = fmt.Errorf("%s was written by a newer fleettui; upgrade, or choose another --state-dir", path)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
		err = fmt.Errorf("%s cannot be read: %w; move it away to start it afresh", path, err)
	}
	return stored.Data, err
}

// Update changes the value under a lock, and returns the result.
func (f StateFile[T]) Update(env *Env, change func(*T)) (value T, err error) {
	if err = os.MkdirAll(env.StateDir, privateFolder); err != nil {
		return value, err
	}
	path := filepath.Join(env.StateDir, string(f))
	lock := flock.New(path+".lock", flock.SetPermissions(privateFile))
	if err = lock.Lock(); err != nil {
		return value, err
	}
	defer func() { _ = lock.Close() }()
	if value, err = f.Load(env); err != nil {
		return value, err
	}
	change(&value)
	data, err := json.Marshal(stateEnvelope[T]{stateFileVersion, value})
	if err != nil {
		return value, err
	}
	return value, replaceFile(path, data, true)
}
