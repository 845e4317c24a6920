package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Read returns a file's bytes, up to one past MaxBytes. Its error wraps the system's.
func Read(path string) ([]byte, error) {
	data, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; check the path", path, err)
	}
	return data, nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

// Text is a file's content as UTF-8 with \n line ends and no byte order mark, however it was saved.
func Text(name string, data []byte) ([]byte, error) {
	refuse := func(line int, message string) ([]byte, error) {
		return nil, Mistakes{{File: name, Line: line, Message: message}}
	}
	switch {
	case len(data) > MaxBytes:
		return refuse(0, fmt.Sprintf("the file is larger than %d MiB, which is the limit; check that it is the right file", MaxBytes>>20))
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return refuse(0, "the file is UTF-32; save it as UTF-8")
	case bytes.HasPrefix(data, []byte("\x1f\x8b")), bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return refuse(0, "the file is compressed; unpack it first")
	}
	if order, wide := utf16Order(data); wide {
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			return refuse(0, "the file starts as UTF-16 but does not go on so; save it as UTF-8")
		}
		data = decoded
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.ReplaceAll(data, []byte("\r\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		switch {
		case r == utf8.RuneError && size == 1:
			return refuse(lineAt(data, at), "the text is not UTF-8; save the file as UTF-8")
		case r < ' ' && r != '\n' && r != '\t':
			return refuse(lineAt(data, at), fmt.Sprintf("the line holds the control character %U; remove it, or check that this is a text file", r))
		}
		at += size
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero byte beside a first character in ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.LittleEndian, false
	}
	if data[0] == 0xfe && data[1] == 0xff || data[0] == 0 && data[1] != 0 {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, data[0] == 0xff && data[1] == 0xfe || data[0] != 0 && data[1] == 0
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
