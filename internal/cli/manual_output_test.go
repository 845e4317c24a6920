package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// A code block of the language "console" is a transcript. Those of one page run in order, against one demo fleet:
//
//	$ fleettui ...     runs as alice; the lines below it are its output
//	bob$ fleettui ...  runs as a colleague, on another machine
//	$ fleettui ... &   goes on in the background for a while, and shows no output
//	$ echo $?          prints the last exit code
//	...                stands for any number of lines
var (
	transcriptBlock = regexp.MustCompile("(?ms)^```console\n(.*?)\n```$")
	promptLine      = regexp.MustCompile(`^(\w*)\$ (.*)$`)
	jobID           = regexp.MustCompile(`\b(create|delete|drain|migrate|repair|replace|restart|scale|sweep|upgrade)-[a-z0-9]{6}\b`)
	// rigFlag is in the commands that fleettui offers only because the test keeps its files elsewhere.
	rigFlag = regexp.MustCompile(` '?--(config|kubeconfig|state-dir)=[^\s)]+`)
)

// shownJobSuffix stands for the random part of every job's ID.
const shownJobSuffix = "k2m9xq"

// manualDate is the day on which the transcripts run, which decides what is out of support.
var manualDate = time.Date(2026, time.December, 20, 3, 0, 0, 0, time.UTC)

func TestTheManualsOutputIsTrue(t *testing.T) {
	pages := slices.DeleteFunc(manual(t), func(p page) bool { return !transcriptBlock.MatchString(p.text) })
	if len(pages) == 0 {
		t.Error("no transcript was found")
	}
	for _, page := range pages {
		t.Run(filepath.Base(page.path), func(t *testing.T) {
			t.Parallel()
			rig.RunDemoAt(t, manualDate, func(t *testing.T, r *rig.Rig) { checkTranscripts(t, r, page) })
		})
	}
}

func checkTranscripts(t *testing.T, r *rig.Rig, p page) {
	text := transcriptBlock.ReplaceAllStringFunc(p.text, func(block string) string {
		shown := transcriptBlock.FindStringSubmatch(block)[1]
		current := replay(t, r, shown)
		if current != shown && !*update {
			t.Errorf("the page shows:\n%s\n\nbut that is now:\n%s\n\nrun `make docs`, and check the text around it", shown, current)
		}
		return strings.Replace(block, shown, current, 1)
	})
	if text != p.text && *update {
		rig.Must(t, os.WriteFile(p.path, []byte(text), 0o644))
	}
}

// replay runs a transcript's commands, and returns it as it should read.
func replay(t *testing.T, r *rig.Rig, transcript string) string {
	ctx, stop := context.WithCancel(t.Context())
	sh := &shell{t: t, operators: map[string]*rig.Rig{"alice": r}}
	defer sh.background.Wait()
	defer stop()

	var current []string
	for lines := strings.Split(transcript, "\n"); len(lines) > 0; {
		prompt := promptLine.FindStringSubmatch(lines[0])
		if prompt == nil {
			t.Fatalf("a transcript starts with a command, and not with %q", lines[0])
		}
		end := len(lines)
		if next := slices.IndexFunc(lines[1:], promptLine.MatchString); next >= 0 {
			end = next + 1
		}
		output := sh.run(ctx, cmp.Or(prompt[1], "alice"), prompt[2])
		excerpt, err := refresh(lines[1:end], output)
		if err != nil {
			t.Fatalf("%s\n%s\n\n%v", lines[0], strings.Join(output, "\n"), err)
		}
		current, lines = slices.Concat(current, lines[:1], excerpt), lines[end:]
	}
	return strings.Join(current, "\n")
}

// shell runs the commands of one transcript.
type shell struct {
	t          *testing.T
	operators  map[string]*rig.Rig
	lastCode   int
	background sync.WaitGroup
}

func (sh *shell) run(ctx context.Context, operator, line string) []string {
	if line == "echo $?" {
		return []string{strconv.Itoa(sh.lastCode)}
	}
	if sh.operators[operator] == nil {
		sh.operators[operator] = sh.operators["alice"].Operator(operator)
	}
	r := sh.operators[operator]
	line, inBackground := strings.CutSuffix(line, " &")
	words := shellWord.FindAllString(jobID.ReplaceAllStringFunc(line, sh.newestJob), -1)
	if words[0] != "fleettui" {
		sh.t.Fatalf("a transcript cannot run %q", line)
	}
	args := r.Flags()
	for _, word := range words[1:] {
		args = append(args, strings.Trim(word, "'"))
	}
	var output strings.Builder
	c := &cli{in: strings.NewReader(""), out: &output, errOut: &output, transport: r.Transport()}
	c.adjust = func(options app.Options) (app.Options, error) {
		options.Operator = operator + "@laptop"
		return options, nil
	}
	if inBackground {
		sh.background.Go(func() { c.run(ctx, args) })
		time.Sleep(time.Minute)
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	if sh.lastCode = c.run(limited, args); limited.Err() != nil {
		sh.t.Fatalf("%s did not end:\n%s", line, &output)
	}

	text := rigFlag.ReplaceAllString(jobID.ReplaceAllString(output.String(), "$1-"+shownJobSuffix), "")
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

// newestJob is the ID for which a shown one stands.
func (sh *shell) newestJob(shown string) string {
	jobs := sh.operators["alice"].App.Engine.Jobs().Jobs
	if len(jobs) == 0 {
		sh.t.Fatalf("no job has been started that could be %s", shown)
	}
	return jobs[0].ID
}
