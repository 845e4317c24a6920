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
		RunE:  c.inSession(runDoctor),
	}
}

func runDoctor(ctx context.Context, s *session, _ []string) error {
	subject := doctor.Subject{App: s.app, Kubeconfig: s.kubeconfig, Subscriptions: s.flags.subscriptions}
	if len(subject.Subscriptions) == 0 {
		subject.Subscriptions = s.config.Azure.Subscriptions
	}
	if fd, ok := process.TerminalOf(s.out); ok {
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
		if s.flags.output.structured() {
			continue
		}
		fmt.Fprintf(s.out, "%-8s %s: %s\n", check.Result, check.Name, check.Detail)
		if check.Remedy != "" {
			fmt.Fprintf(s.out, "%-8s remedy: %s\n", "", check.Remedy)
		}
	}
	if s.flags.output.structured() {
		err = s.printItems(checks, rows)
	}
	if err == nil && failures > 0 {
		err = fmt.Errorf("%s failed", model.Count(failures, "check"))
	}
	return err
}
