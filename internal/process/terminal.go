package process

import (
	"io"
	"os"

	"golang.org/x/term"
)

// TerminalOf is the file descriptor behind a reader or a writer, if it is a terminal.
func TerminalOf(stream any) (fd int, ok bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool {
	_, ok := TerminalOf(stream)
	return ok
}

// TakesEscapes reports whether out understands colours and cursor moves.
func TakesEscapes(out io.Writer) bool { return IsTerminal(out) && os.Getenv("TERM") != "dumb" }
