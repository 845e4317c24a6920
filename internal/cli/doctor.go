package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fleettui/fleettui/internal/doctor"
	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func (c *cli) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the login, the clusters and the permissions, and say how to mend them",
		Long:  "It writes nothing. A failure limits what fleettui can see, and gives exit code 1. A warning limits what it can do.",
		Args:  takes(),
		RunE:  func(command *cobra.Command, _ []string) error { return c.doctor(command.Context()) },
	}
}

func (c *cli) doctor(ctx context.Context) error {
	c.flags.readOnly = true
	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	subject := doctor.Subject{App: s.app, Kubeconfig: s.kubeconfig, Subscriptions: c.flags.subscriptions}
	if len(subject.Subscriptions) == 0 {
		subject.Subscriptions = s.config.Azure.Subscriptions
	}
	if fd, ok := process.TerminalOf(c.out); ok {
		subject.Terminal = doctor.Terminal{Present: true, Type: os.Getenv("TERM")}
		subject.Terminal.Columns, subject.Terminal.Rows, _ = term.GetSize(fd) // an unknown size shows as too small
	}
	checks, err := doctor.Run(ctx, subject)
	if err != nil {
		return err
	}

	failures := 0
	rows := &ops.Table{Columns: []string{"result", "name", "detail", "remedy"}}
	for _, check := range checks {
		if check.Result == doctor.Failure {
			failures++
		}
		rows.Rows = append(rows.Rows, []string{string(check.Result), check.Name, check.Detail, check.Remedy})
		if c.flags.output.structured() {
			continue
		}
		fmt.Fprintf(c.out, "%-8s %s: %s\n", check.Result, check.Name, check.Detail)
		if check.Remedy != "" {
			fmt.Fprintf(c.out, "%-8s remedy: %s\n", "", check.Remedy)
		}
	}
	if c.flags.output.structured() {
		err = c.printItems(checks, rows)
	}
	if err == nil && failures > 0 {
		err = fmt.Errorf("%s failed", model.Count(failures, "check"))
	}
	return err
}
