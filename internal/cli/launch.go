package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/actions"
)

// prepareProgram checks that a program may and can start, and returns the function that runs it in the terminal.
func (s *session) prepareProgram(ctx context.Context, program actions.Program) (run func() error, err error) {
	name := program.Args[0]
	if s.flags.demo { // a real kubeconfig may well have a context of the same name
		return nil, fmt.Errorf("the demo starts no program, since only fleettui can reach its clusters. Outside it, this runs: %s", ops.ShellLine(program.Args))
	}
	if err := s.checkProgram(program); err != nil {
		return nil, fmt.Errorf("%s was not started: %w", name, err)
	}
	path, err := exec.LookPath(name)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s is not on the PATH; %s", name, program.Install)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; %s", name, program.Install)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be run: %w; %s", name, errors.Unwrap(err), program.Install)
	case runtime.GOOS == "windows" && isBatchFile(path) && strings.ContainsAny(strings.Join(program.Args[1:], ""), `"%!&|<>^()`):
		return nil, fmt.Errorf("%s was not started: it is a batch file, and cmd.exe would read some of its arguments as code", name)
	}
	guest := process.Guest{
		Path: path, Args: program.Args, Title: ops.ShellLine(program.Args), FullScreen: program.FullScreen, Line: program.Line,
		Env: append(os.Environ(), "KUBECONFIG="+strings.Join(s.kubeconfig.Files(), string(filepath.ListSeparator))),
	}
	in, _ := s.in.(*os.File) // the console has made sure of a terminal
	out, _ := s.out.(*os.File)
	return func() error { return guest.Run(ctx, in, out) }, nil
}

func isBatchFile(path string) bool {
	return model.ContainsFold([]string{".bat", ".cmd"}, filepath.Ext(path))
}

// checkProgram enforces read-only mode below the console, and refuses a context that no longer leads to the row's cluster.
func (s *session) checkProgram(program actions.Program) error {
	if !program.Harmless {
		if err := s.app.Engine.CheckWritable(program.Clusters); err != nil {
			return err
		}
		if entry := s.app.Store.ReadOnly().Resource(program.Resource); entry != "" {
			return model.ReadOnlyFault(entry)
		}
	}
	if !program.UsesContext {
		return nil
	}
	// The program reads the kubeconfig as it is now, and not as it was when the console started.
	now, err := kube.LoadConfig(s.kubeconfigFile())
	if err != nil {
		return err
	}
	for _, cluster := range program.Clusters {
		serverIn := func(config *kube.Config) string {
			contexts := config.Contexts()
			if at := slices.IndexFunc(contexts, func(c model.Context) bool { return c.Name == cluster.Context }); at >= 0 {
				return contexts[at].Server
			}
			return ""
		}
		if server := serverIn(now); server == "" || server != serverIn(s.kubeconfig) {
			return fmt.Errorf("the kubeconfig has changed, and its context %s no longer leads to the server of %s; start fleettui again", cluster.Context, cluster.Name)
		}
	}
	return nil
}
