package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// createKept makes a new file that only its owner can read. A name in use gets a number.
func (s *session) createKept(folder, name string) (file *os.File, err error) {
	if s.keptDir == "" {
		if s.keptDir, err = os.MkdirTemp("", "fleettui-"); err != nil {
			return nil, err
		}
	}
	folder, name = filepath.Join(s.keptDir, folder), filepath.Base(name)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	extension := filepath.Ext(name)
	for number, path := 2, filepath.Join(folder, name); ; number++ {
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		path = filepath.Join(folder, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), number, extension))
	}
}

func (s *session) save(name string, data []byte) (string, error) {
	file, err := s.createKept("exports", name)
	if err != nil {
		return "", err
	}
	return file.Name(), fill(file, data)
}

func writeNew(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return fill(file, data)
}

// fill writes a new file whole, or removes it.
func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
