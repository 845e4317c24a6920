package ops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// jobLock keeps a job to one process of a state directory. The journal is locked
// as well as the lock file, so that deleting the lock file frees nothing.
type jobLock struct {
	file    *flock.Flock
	journal *flock.Flock // nil until there is a journal, and where locks are mandatory
}

// lock takes the job for this process, or returns nil if another has it.
func (f folder) lock(id string) (*jobLock, error) {
	file, err := tryLockFile(f.lockFile(id))
	if file == nil {
		return nil, err
	}
	lock := &jobLock{file: file}
	if !lock.addJournal(f.journal(id)) {
		lock.close()
		return nil, nil
	}
	return lock, nil
}

func tryLockFile(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), privateFolder); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(path, flock.SetPermissions(privateFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !locked {
		return nil, nil
	}
	return lock, nil
}

// addJournal locks the journal too. It reports false only if another process has it locked.
func (l *jobLock) addJournal(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	locked, err := lock.TryLock()
	switch {
	case !locked:
		return err != nil
	case readable(path):
		l.journal = lock
	default: // on Windows and SMB, a lock shuts readers out
		_ = lock.Close()
	}
	return true
}

func readable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	_, err = file.Read(make([]byte, 1))
	return err == nil
}

// restore takes the lock file again if it was deleted or replaced, since older versions look only there.
func (l *jobLock) restore() {
	held, err := l.file.Stat()
	named, nameErr := os.Stat(l.file.Path())
	if err != nil || !errors.Is(nameErr, fs.ErrNotExist) && (nameErr != nil || os.SameFile(held, named)) {
		return
	}
	if file, _ := tryLockFile(l.file.Path()); file != nil { // else the next call tries again
		_ = l.file.Close()
		l.file = file
	}
}

func (l *jobLock) close() {
	if l.journal != nil {
		_ = l.journal.Close()
	}
	_ = l.file.Close()
}

// owned reports whether some process is running the job.
func (f folder) owned(id string) bool { return locked(f.lockFile(id)) || locked(f.journal(id)) }

func locked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close()
	return err == nil && !free
}
