package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/themes"
)

// globalFlags are those that every command takes.
type globalFlags struct {
	demo          bool
	config        string
	kubeconfig    string
	contexts      []string
	clusters      []string
	subscriptions []string
	noAzure       bool
	readOnly      bool
	stateDir      string
	theme         string
	output        output
	metricsAddr   string
	debug         bool
}

func (f *globalFlags) bind(root *cobra.Command) {
	f.output.Format = table.FormatTable
	flags := root.PersistentFlags()
	flags.BoolVar(&f.demo, "demo", false, "use a simulated fleet, and none of your files")
	flags.StringVar(&f.config, "config", "", "the config `file` (default config.yaml in the fleettui config folder)")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, else ~/.kube/config)")
	flags.Var(option.WholeStrings(&f.contexts), "context", "use only the cluster of this kubeconfig `context`; repeats")
	flags.Var(option.Strings(&f.clusters), "cluster", "use only the cluster of this `name`; repeats")
	flags.Var(option.Strings(&f.subscriptions), "subscription", "read only the Azure subscription with this `ID`; repeats")
	flags.BoolVar(&f.noAzure, "no-azure", false, "read Kubernetes alone")
	flags.BoolVar(&f.readOnly, "readonly", false, "refuse every change")
	flags.StringVar(&f.stateDir, "state-dir", "", "the `folder` for job journals and logs (default fleettui in the XDG state folder)")
	flags.StringVar(&f.theme, "theme", "", "the console's `theme`: "+strings.Join(themes.Names(), ", ")+", or a file")
	flags.VarP(&f.output, "output", "o", "the output `format`: "+strings.Join(formats, ", "))
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve Prometheus metrics at this `address`, such as 127.0.0.1:9090")
	flags.BoolVar(&f.debug, "debug", false, "log every request, without secrets, to a file")

	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagDirname("state-dir")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = root.RegisterFlagCompletionFunc("theme", cobra.FixedCompletions(themes.Names(), cobra.ShellCompDirectiveDefault))
	_ = root.RegisterFlagCompletionFunc("context", f.completeContexts)
}

func (f *globalFlags) checkSubscriptions() error {
	for _, id := range f.subscriptions {
		if !config.IsGUID(id) {
			return ops.Usagef("--subscription %q is not a subscription ID; `az account list --output table` lists them", id)
		}
	}
	return nil
}

func (f *globalFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if kubeconfig, err := kube.LoadConfig(f.kubeconfig); err == nil {
		for _, context := range kubeconfig.Contexts() {
			names = append(names, context.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// fleetArgs are the flags by which another process, in any folder, sees the same fleet and jobs.
func (f *globalFlags) fleetArgs() []string {
	var args []string
	for _, file := range [][2]string{{"config", f.config}, {"kubeconfig", f.kubeconfig}, {"state-dir", f.stateDir}} {
		if path, err := filepath.Abs(file[1]); err == nil && file[1] != "" {
			args = append(args, "--"+file[0]+"="+path)
		}
	}
	repeat := func(flag string, values []string) {
		for _, value := range values {
			args = append(args, "--"+flag+"="+value)
		}
	}
	repeat("context", f.contexts)
	repeat("cluster", f.clusters)
	repeat("subscription", f.subscriptions)
	if f.noAzure {
		args = append(args, "--no-azure")
	}
	return args
}
