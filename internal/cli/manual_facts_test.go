package cli

import (
	"cmp"
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// mostWords bounds the pages that people write, as wc -w counts them, so that the manual can be read in an evening.
const mostWords = 18000

func TestTheManualIsShort(t *testing.T) {
	words := 0
	for _, page := range manual(t) {
		if !strings.Contains(page.text, "\n<!-- Generated") {
			words += len(strings.Fields(page.text))
		}
	}
	if words > mostWords {
		t.Errorf("the written pages have %d words, and may have %d; move detail to a command's help, or to a comment at its code", words, mostWords)
	}
}

// sourceStrings lists the string literals of the program, without its tests and its simulator.
func sourceStrings(t *testing.T) (literals []string) {
	t.Helper()
	rig.Must(t, filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "sim", "testing"}, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := os.ReadFile(path)
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := tokens.Scan(); kind != token.EOF; _, kind, text = tokens.Scan() {
			if literal, err := strconv.Unquote(text); kind == token.STRING && err == nil {
				literals = append(literals, literal)
			}
		}
		return err
	}))
	return literals
}

var (
	quotedError = regexp.MustCompile(`\*\*"(.+?)"\*\*`)
	pagePath    = regexp.MustCompile(`docs/[\w-]+\.md`)
)

func TestTheManualAndTheProgramQuoteEachOtherTruly(t *testing.T) {
	literals := sourceStrings(t)
	quotes := quotedError.FindAllStringSubmatch(readPage(t, filepath.Join(repository, "docs", "errors.md")).text, -1)
	if len(quotes) == 0 {
		t.Error("docs/errors.md quotes no error")
	}
	// Help is left out, since it may repeat words that no error has any more.
	messages := slices.DeleteFunc(slices.Clone(literals), func(literal string) bool { return strings.Count(literal, "\n") > 2 })
	for _, quote := range quotes {
		if !slices.ContainsFunc(messages, func(message string) bool { return strings.Contains(message, quote[1]) }) {
			t.Errorf("docs/errors.md quotes %q, which the program never says", quote[1])
		}
	}
	for _, path := range pagePath.FindAllString(strings.Join(literals, "\n"), -1) {
		if _, err := os.Stat(filepath.Join(repository, path)); err != nil {
			t.Errorf("the program sends users to %s: %v", path, err)
		}
	}
}

// poolKindsTable says what each kind of pool is, and takes what it allows from the model and the jobs.
func poolKindsTable(t *testing.T) string {
	kinds := []struct {
		kind model.PoolKind
		is   string
	}{
		{model.KindAKSScaleSet, "The usual AKS pool"},
		{model.KindAKSVMs, "An AKS Virtual Machines pool"},
		{model.KindAKSMachines, "An AKS Machines pool (preview)"},
		{model.KindVMs, "Standalone VMs"},
		{model.KindScaleSet, "Your own scale set"},
		{model.KindKarpenter, "A Karpenter NodePool"},
		{model.KindForeign, "Cluster API, Gardener or another's"},
	}
	if len(kinds) != len(model.PoolKinds()) {
		t.Errorf("the table describes %d kinds of %v", len(kinds), model.PoolKinds())
	}
	table := "| Kind | What it is | Upgraded by | Other jobs |\n|---|---|---|---|\n"
	for _, row := range kinds {
		var jobs []string
		for _, name := range []ops.Kind{"create", "delete", "replace", "restart", "migrate", "sync"} {
			all := (&cli{}).jobs()
			if row.kind.Has(all[slices.IndexFunc(all, func(job ops.Definition) bool { return job.Kind == name })].Needs) {
				jobs = append(jobs, string(name))
			}
		}
		upgrader := "its owner"
		if row.kind.Has(model.RolledByAKS) {
			upgrader = "AKS"
		} else if row.kind.Has(model.Replaceable) {
			upgrader = "fleettui"
		}
		if row.kind.Has(model.Declared) {
			row.is += ", declared"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", row.kind, row.is, upgrader, cmp.Or(strings.Join(jobs, ", "), "none"))
	}
	return table
}

func TestTheTableOfPoolKindsIsCurrent(t *testing.T) {
	concepts := readPage(t, filepath.Join(repository, "docs", "concepts.md"))
	shown := regexp.MustCompile(`(?m)^\| Kind \|.*\n(\|.*\n)+`).FindString(concepts.text)
	switch current := poolKindsTable(t); {
	case shown == current:
	case *update && shown != "":
		rig.Must(t, os.WriteFile(concepts.path, []byte(strings.Replace(concepts.text, shown, current, 1)), 0o644))
	default:
		t.Errorf("%s should have this table; run `make docs`\n%s", concepts.path, current)
	}
}

func TestTheExampleThemeLoads(t *testing.T) {
	_, err := loadTheme(filepath.Join(repository, "examples", "theme.yaml"))
	rig.Must(t, err)
}
