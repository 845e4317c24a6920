package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// terminalOf is the file descriptor behind a reader or a writer, if it is a terminal.
func terminalOf(stream any) (fd int, ok bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isTerminal(stream any) bool {
	_, ok := terminalOf(stream)
	return ok
}

// takesEscapes reports whether out understands colours and cursor moves.
func takesEscapes(out io.Writer) bool { return isTerminal(out) && os.Getenv("TERM") != "dumb" }
