package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Mistake is one thing wrong in a file.
type Mistake struct {
	File    string
	Line    int    // 0 for the file as a whole
	Path    string // as clusters[0].name
	Message string
}

func (m Mistake) String() string {
	text := m.File
	if m.Line > 0 {
		text += ": line " + strconv.Itoa(m.Line)
	}
	if m.Path != "" {
		text += ": " + m.Path
	}
	return model.Clean(text + ": " + m.Message)
}

// Mistakes is the error for a file that is wrong. It prints one mistake a line.
type Mistakes []Mistake

const mistakesShown = 20

func (m Mistakes) Error() string {
	var lines []string
	for _, mistake := range m[:min(len(m), mistakesShown)] {
		lines = append(lines, mistake.String())
	}
	if len(m) > mistakesShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(m)-mistakesShown))
	}
	return strings.Join(lines, "\n")
}

// File knows the line of each value that was read, and gathers mistakes.
type File struct {
	name     string
	lines    map[string]int
	comments map[string]string
	mistakes Mistakes
}

// Refuse records a mistake at a path such as clusters[0].pools[1].name. If the
// file has no such value, the line is that of the nearest one around it.
func (f *File) Refuse(path, format string, args ...any) {
	at := path
	for at != "" && f.lines[at] == 0 {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	f.add(f.lines[at], path, fmt.Sprintf(format, args...))
}

// Has reports whether the file gives the path, even with a zero value.
func (f *File) Has(path string) bool { return f.lines[path] > 0 }

// CommentAfter is the comment, with its #, that follows the unquoted value of the key at path.
func (f *File) CommentAfter(path string) string { return f.comments[path] }

func (f *File) add(line int, path, message string) {
	f.mistakes = append(f.mistakes, Mistake{f.name, line, path, message})
}

// Err is the mistakes so far in the order of their lines, or nil.
func (f *File) Err() error {
	if len(f.mistakes) == 0 {
		return nil
	}
	slices.SortStableFunc(f.mistakes, func(a, b Mistake) int { return a.Line - b.Line })
	return f.mistakes
}

// Quote quotes a value for a message, cut short if it is long.
func Quote(value string) string {
	const limit = 80
	if len(value) > limit {
		return strconv.Quote(strings.ToValidUTF8(value[:limit], "")) + "..."
	}
	return strconv.Quote(value)
}

// Suggest is the end of a message about an unknown word: the nearest choice, or else all of them.
func Suggest(word string, choices []string) string {
	if nearest := model.Nearest(word, choices); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(choices, ", ")
}
