package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// question is a prompt and the answers that mean yes. Enter alone never does.
type question struct {
	prompt  string
	answers []string
}

func typedConsent(consent ops.Consent) question {
	return question{fmt.Sprintf("%s\nType %s to accept: ", model.Clean(consent.Prompt), model.Clean(consent.Word)), []string{consent.Word}}
}

func (c *cli) confirm(ctx context.Context, plan *ops.Plan) error {
	questions := []question{{"Start this job? [y/N] ", []string{"y", "yes", "Y"}}}
	if plan.Deletes > 0 {
		questions[0] = question{fmt.Sprintf("This deletes %s. Type their number to go on: ", model.Count(plan.Deletes, "resource")), []string{strconv.Itoa(plan.Deletes)}}
	}
	for _, consent := range plan.Consents {
		questions = append(questions, typedConsent(consent))
	}
	return c.ask(ctx, questions...)
}

// ask refuses unless a person at a terminal agrees to every question.
func (c *cli) ask(ctx context.Context, questions ...question) error {
	if !isTerminal(c.in) {
		return exitf(exitRefused, "refused, and nothing was changed: there is no terminal to confirm on; add --yes to go ahead")
	}
	lines := bufio.NewReader(c.in)
	for _, q := range questions {
		fmt.Fprint(c.errOut, "\n"+q.prompt)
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
			if !slices.Contains(q.answers, answer) {
				return exitf(exitRefused, "not confirmed; nothing was changed")
			}
		}
	}
	return nil
}
