package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes keeps a wrong path, such as a disk image's, from filling memory.
const maxBytes = 4 << 20

// Read returns a file's bytes. Its error wraps the system's.
func Read(path string) ([]byte, error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		data, err = io.ReadAll(io.LimitReader(file, maxBytes+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w; check the path", path, pathErr.Err)
	}
	if len(data) > maxBytes {
		return nil, Mistakes{{File: path, Message: fmt.Sprintf("the file is larger than %d MiB; check that it is the right file", maxBytes>>20)}}
	}
	return data, err
}

// Text decodes UTF-16 and drops a byte order mark. Other bytes stay as they are, valid or not.
func Text(data []byte) []byte {
	if len(data)%2 != 0 && bytes.Contains(data, []byte{0}) {
		return data // cut short, which decoding would hide
	}
	var unmarked transform.Transformer = transform.Nop
	// UTF-16 with no mark has a zero byte beside its first character, which is ASCII.
	switch bytes.IndexByte(data, 0) {
	case 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked), data) // these decoders never fail
	// CRLF that was converted twice would read as two line breaks, and change the digest of a cloud-init template.
	return bytes.ReplaceAll(bytes.TrimLeft(text, "\ufeff"), []byte("\r\r\n"), []byte("\n"))
}
