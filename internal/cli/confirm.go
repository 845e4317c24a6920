package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

// question is a confirmation as a prompt, with the answers that mean yes. Enter alone never does.
func question(c present.Confirmation) (prompt string, answers []string) {
	switch prompt = model.Clean(c.Prompt); {
	case c.Word == "":
		return prompt + " [y/N] ", []string{"y", "yes", "Y"}
	case c.IsCount:
		return prompt + " Type their number to go on: ", []string{c.Word}
	}
	return fmt.Sprintf("%s\nType %s to accept: ", prompt, model.Clean(c.Word)), []string{c.Word}
}

// recap repeats, above the prompt, what a long plan has pushed off the terminal or what went to a pipe.
func (c *cli) recap(plan *ops.Plan) {
	if !process.IsTerminal(c.in) {
		return
	}
	const promptRows = 3
	width, height := terminalSize(c.errOut)
	rows := promptRows
	for _, line := range present.Plan(plan) {
		rows += 1 + len(line.String())/width
	}
	if _, shown := process.TerminalOf(c.commentary()); !shown || rows > height {
		fmt.Fprintln(c.errOut)
		printLines(c.errOut, present.Recap(plan))
	}
}

// confirm refuses unless a person at a terminal agrees to every confirmation.
func (c *cli) confirm(ctx context.Context, confirmations ...present.Confirmation) error {
	if !process.IsTerminal(c.in) {
		return exitf(exitRefused, "refused, and nothing was changed: there is no terminal to confirm on; add --yes to go ahead")
	}
	lines := bufio.NewReader(c.in)
	for _, confirmation := range confirmations {
		prompt, answers := question(confirmation)
		fmt.Fprint(c.errOut, "\n"+prompt)
		answered := make(chan string, 1)
		go func() {
			line, _ := lines.ReadString('\n') // the end of input is no answer
			answered <- strings.TrimSpace(line)
		}()
		select {
		case <-ctx.Done():
			fmt.Fprintln(c.errOut)
			return fmt.Errorf("%w; nothing was changed", context.Cause(ctx))
		case answer := <-answered:
			if !slices.Contains(answers, answer) {
				return exitf(exitRefused, "not confirmed; nothing was changed")
			}
		}
	}
	return nil
}
