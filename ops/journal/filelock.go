package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/fleettui/fleettui/ops/statefile"
)

// fileLock keeps a job to one process of a state directory. The journal is locked
// as well as the lock file, so that deleting the lock file frees nothing.
type fileLock struct {
	store     FileStore
	id        string
	onFile    *flock.Flock
	onJournal *flock.Flock // nil until there is a journal, and where locks are mandatory

	journal *os.File
	opened  os.FileInfo
	size    int64
}

func (f FileStore) Lock(id string) (Lock, error) {
	onFile, err := tryLockFile(f.lockFile(id))
	if onFile == nil {
		return nil, err
	}
	lock := &fileLock{store: f, id: id, onFile: onFile}
	if !lock.lockJournal() {
		lock.Close()
		return nil, nil
	}
	return lock, nil
}

func (f FileStore) Locked(id string) bool { return locked(f.lockFile(id)) || locked(f.Name(id)) }

// Released goes by the file locks alone: a run that is silent may be frozen, or cut off.
func (f FileStore) Released(location, id string) bool {
	ours, _ := os.Stat(string(f))
	theirs, err := os.Stat(location)
	if errors.Is(err, fs.ErrPermission) {
		return false // it is another user's, whose locks cannot be probed
	}
	return filepath.IsAbs(location) && (os.SameFile(ours, theirs) || !FileStore(location).Locked(id))
}

func (l *fileLock) Open(size int64) (err error) {
	if l.onJournal == nil {
		l.lockJournal() // it is new, and nobody probes it while the lock file is held
	}
	l.size = size
	if err = os.Truncate(l.store.Name(l.id), size); err != nil {
		return err
	}
	if l.journal, err = os.OpenFile(l.store.Name(l.id), os.O_WRONLY|os.O_APPEND, statefile.FileMode); err != nil {
		return err
	}
	l.opened, err = l.journal.Stat()
	return err
}

func (l *fileLock) Append(line []byte) error {
	l.size += int64(len(line))
	_, err := l.journal.Write(line)
	return err
}

func (l *fileLock) Sync() error { return l.journal.Sync() }

func (l *fileLock) Check() error {
	const startOver = "what it did stays done, and its cordons, taints and extra machines stay too. " +
		"If `fleettui get jobs --all` lists the job, resume it from the cluster's copy; if the whole journal is somewhere else, with that --state-dir. " +
		"If not, look at `fleettui get machines`, run `fleettui uncordon --abandoned`, and give the command again"
	lost := &LostError{Name: l.journal.Name(), Remedy: startOver}
	switch info, err := os.Stat(lost.Name); {
	case err != nil:
		lost.What = fmt.Sprintf("deleted or moved (%v)", errors.Unwrap(err))
	case !os.SameFile(info, l.opened):
		lost.What = "replaced"
	case info.Size() < l.size:
		lost.What = "cut short"
	case info.Size() > l.size:
		lost.What, lost.Shared = "added to by another process", true
		lost.Remedy = "see how it stands with `fleettui job show`, and resume or cancel it if no other process is running it"
	default:
		return nil
	}
	return lost
}

func (l *fileLock) Poll(receive func(Control) error) {
	l.restore()
	dir := l.store.runDir(l.id)
	entries, _ := os.ReadDir(dir) // if it cannot be read, the senders time out
	for _, entry := range entries {
		var control Control
		path := filepath.Join(dir, entry.Name())
		if filepath.Ext(path) == controlSuffix && statefile.ReadJSON(path, &control) == nil && receive(control) == nil {
			_ = os.Remove(path)
		}
	}
}

func (l *fileLock) SetProgress(progress []byte) {
	if path := l.store.progressFile(l.id); progress == nil {
		_ = os.Remove(path)
	} else {
		_ = statefile.Replace(path, progress, false)
	}
}

func tryLockFile(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), statefile.DirMode); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(path, flock.SetPermissions(statefile.FileMode))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !locked {
		return nil, nil
	}
	return lock, nil
}

// lockJournal locks the journal too. It reports false only if another process has it locked.
func (l *fileLock) lockJournal() bool {
	path := l.store.Name(l.id)
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	locked, err := lock.TryLock()
	switch {
	case !locked:
		return err != nil
	case readable(path):
		l.onJournal = lock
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
func (l *fileLock) restore() {
	held, err := l.onFile.Stat()
	named, nameErr := os.Stat(l.onFile.Path())
	if err != nil || !errors.Is(nameErr, fs.ErrNotExist) && (nameErr != nil || os.SameFile(held, named)) {
		return
	}
	if file, _ := tryLockFile(l.onFile.Path()); file != nil { // else the next call tries again
		_ = l.onFile.Close()
		l.onFile = file
	}
}

func (l *fileLock) Close() {
	_ = l.journal.Close() // every record that matters has been synced
	if l.onJournal != nil {
		_ = l.onJournal.Close()
	}
	_ = l.onFile.Close()
}

func locked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close()
	return err == nil && !free
}
