// Package diskcache keeps values that only save time, in files that their owner alone can read.
//
// Nothing may depend on it. A file that is damaged, of another version or open to
// other users is deleted and reads as missing, and a write that fails is lost.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/fleettui/fleettui/ops/statefile"
)

const (
	// format changes when a field of a stored value changes its meaning.
	format = 1
	suffix = ".cache"
	// MaxAge is how long a file that nobody writes is kept.
	MaxAge = 7 * 24 * time.Hour

	// A process that is suspended while it holds a lock must not hold up the others for long.
	lockTries = 50
	lockRetry = 2 * time.Millisecond
)

// Dir is a cache folder. With no Path it holds nothing and touches no file.
type Dir struct {
	Path    string
	Version string // of the program
}

// File holds one value of type T.
type File[T any] struct {
	path   string
	header []byte
}

// Open names the file of a kind of value. The owner is all that it belongs to, and is stored only as a hash.
func Open[T any](dir Dir, kind string, owner ...string) File[T] {
	if dir.Path == "" {
		return File[T]{}
	}
	name := fmt.Sprintf("%s-%.16x%s", kind, sha256.Sum256(fmt.Appendf(nil, "%q", owner)), suffix)
	return File[T]{filepath.Join(dir.Path, name), fmt.Appendf(nil, "fleettui %q %d %s\n", dir.Version, format, name)}
}

// Load returns the value, or its zero.
func (f File[T]) Load() (value T) {
	info, err := os.Lstat(f.path)
	if err != nil {
		return value
	}
	if info.Mode().IsRegular() && (info.Mode().Perm()&0o077 == 0 || runtime.GOOS == "windows") {
		data, _ := os.ReadFile(f.path) // what cannot be read has no header
		if body, ours := bytes.CutPrefix(data, f.header); ours && len(body) > sha256.Size {
			sum, encoded := [sha256.Size]byte(body), body[sha256.Size:]
			if sha256.Sum256(encoded) == sum && gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value) == nil {
				return value
			}
		}
	}
	_ = os.Remove(f.path)
	return *new(T)
}

// Save replaces the value.
func (f File[T]) Save(value T) error {
	if f.path == "" {
		return nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	sum := sha256.Sum256(encoded.Bytes())
	return statefile.Replace(f.path, bytes.Join([][]byte{f.header, sum[:], encoded.Bytes()}, nil), false)
}

// Map is a file with a map that several processes change.
type Map[V any] struct{ File[map[string]V] }

// Update changes the map under a lock. It does nothing if the lock cannot be had soon.
func (m Map[V]) Update(change func(map[string]V)) {
	if m.path == "" || os.MkdirAll(filepath.Dir(m.path), statefile.DirMode) != nil {
		return
	}
	lock := flock.New(filepath.Join(filepath.Dir(m.path), "lock"), flock.SetPermissions(statefile.FileMode))
	defer func() { _ = lock.Close() }()
	for try := 0; ; try++ {
		locked, err := lock.TryLock()
		if locked {
			break
		}
		if err != nil || try == lockTries {
			return
		}
		time.Sleep(lockRetry)
	}
	values := m.Load()
	if values == nil {
		values = map[string]V{}
	}
	change(values)
	_ = m.Save(values)
}

// Prune deletes the files that have not been written for MaxAge, such as those of an earlier login,
// and what a process that was killed had half written.
func (d Dir) Prune() {
	entries, _ := os.ReadDir(d.Path) // there may be no folder
	for _, entry := range entries {
		ours := strings.HasSuffix(entry.Name(), suffix) || strings.HasSuffix(entry.Name(), ".tmp")
		if info, err := entry.Info(); err == nil && ours && time.Since(info.ModTime()) > MaxAge {
			_ = os.Remove(filepath.Join(d.Path, entry.Name()))
		}
	}
}
