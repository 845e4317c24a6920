package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

// page is the README or a file of docs/.
type page struct{ path, text string }

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return page{path, strings.ReplaceAll(string(text), "\r\n", "\n")}
}

func manual(t *testing.T) []page {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages found: %v", err)
	}
	var pages []page
	for _, path := range append(paths, filepath.Join(repository, "README.md")) {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan  = regexp.MustCompile("`([^`\n]+)`")
	shellWord = regexp.MustCompile(`'[^']*'|\S+`)
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func (p page) prose() string { return codeBlock.ReplaceAllString(p.text, "") }

// commands gives the arguments of each line of code, and each span of it, that runs the program.
func (p page) commands(program string) (all [][]string) {
	lines := strings.Split(strings.Join(codeBlock.FindAllString(p.text, -1), "\n"), "\n")
	for _, span := range codeSpan.FindAllStringSubmatch(p.prose(), -1) {
		lines = append(lines, span[1])
	}
	for _, line := range lines {
		line, _, _ = strings.Cut(line, " #")
		if words := shellWord.FindAllString(line, -1); len(words) > 1 && words[0] == program {
			all = append(all, words[1:])
		}
	}
	return all
}

// checkCommand accepts a command that lacks its arguments, as prose often gives it.
func checkCommand(args []string) error {
	command, rest, err := (&cli{}).rootCommand().Find(args)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	switch rest = command.Flags().Args(); {
	case len(rest) == 0:
		return nil
	case command.HasSubCommands():
		return fmt.Errorf("%s has no %q", command.CommandPath(), rest[0])
	}
	return command.ValidateArgs(rest)
}

func TestTheManualsCommandsExist(t *testing.T) {
	makefile := readPage(t, filepath.Join(repository, "Makefile")).text
	checked := 0
	for _, page := range manual(t) {
		for _, args := range page.commands("fleettui") {
			checked++
			if err := checkCommand(args); err != nil {
				t.Errorf("%s: fleettui %s: %v", page.path, strings.Join(args, " "), err)
			}
		}
		for _, args := range page.commands("make") {
			if !strings.Contains(makefile, "\n"+args[0]+":") {
				t.Errorf("%s: the Makefile has no target %s", page.path, args[0])
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}

func (p page) anchors() (slugs []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return slugs
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(page.prose(), -1) {
			target, anchor := page.path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page.path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page.path, err)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s: %s has no heading #%s", page.path, target, anchor)
			}
		}
	}
}
