package diskcache

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func TestAFileThatCannotBeTrustedIsDropped(t *testing.T) {
	edit := func(change func([]byte) []byte) func(string) error {
		return func(path string) error {
			data, _ := os.ReadFile(path)
			return os.WriteFile(path, change(data), 0o600)
		}
	}
	damages := map[string]func(path string) error{
		"cut short":   edit(func(data []byte) []byte { return data[:len(data)/2] }),
		"empty":       edit(func([]byte) []byte { return nil }),
		"a bit flips": edit(func(data []byte) []byte { data[len(data)-2] ^= 1; return data }),
		"another version": func(path string) error {
			return Open[string](Dir{filepath.Dir(path), "v2"}, "fleet", "alice").Save("value")
		},
		"another owner's": func(path string) error {
			other := Open[string](Dir{filepath.Dir(path), "v1"}, "fleet", "bob")
			_ = other.Save("value")
			return os.Rename(other.path, path)
		},
	}
	if runtime.GOOS != "windows" {
		damages["open to others"] = func(path string) error { return os.Chmod(path, 0o644) }
	}
	for name, damage := range damages {
		file := Open[string](Dir{filepath.Join(t.TempDir(), "new"), "v1"}, "fleet", "alice")
		if err := file.Save("value"); err != nil || file.Load() != "value" {
			t.Fatalf("a sound file reads %q (%v)", file.Load(), err)
		}
		if err := damage(file.path); err != nil {
			t.Fatal(err)
		}
		got := file.Load()
		if _, err := os.Stat(file.path); got != "" || err == nil {
			t.Errorf("%s: it reads %q, or is still there", name, got)
		}
	}
}

func TestPruneDeletesOnlyOldCacheFiles(t *testing.T) {
	dir := Dir{Path: t.TempDir()}
	old, recent, other := Open[int](dir, "old"), Open[int](dir, "recent"), filepath.Join(dir.Path, "notes")
	longAgo := time.Now().Add(-MaxAge - time.Hour)
	for _, err := range []error{old.Save(1), recent.Save(2), os.WriteFile(other, nil, 0o600), os.Chtimes(old.path, longAgo, longAgo), os.Chtimes(other, longAgo, longAgo)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir.Prune()
	if _, err := os.Stat(other); err != nil || old.Load() != 0 || recent.Load() != 2 {
		t.Errorf("the old file reads %d, the recent one %d, and another: %v", old.Load(), recent.Load(), err)
	}
}

func TestPruneDeletesAnOldHalfWrittenFile(t *testing.T) {
	dir := Dir{Path: t.TempDir()}
	path, longAgo := filepath.Join(dir.Path, ".123.tmp"), time.Now().Add(-MaxAge-time.Hour)
	for _, err := range []error{os.WriteFile(path, nil, 0o600), os.Chtimes(path, longAgo, longAgo)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir.Prune()
	if _, err := os.Stat(path); err == nil {
		t.Error("it is still there")
	}
}
