package config

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/usercommand"
)

// Command is a program that the console starts on a row.
type Command struct {
	// Its name at the prompt and in the help: lower-case letters, digits and dashes.
	Name string `yaml:"name" jsonschema:"required"`
	// Its key, such as Z, ctrl+e or f2. It must be free. Without one, it runs only from the prompt.
	Key string `yaml:"key" loose:"true"`
	// What the help says of it. The default is its command.
	Description string `yaml:"description"`
	// The kinds of row that it runs on.
	Rows []string `yaml:"rows" jsonschema:"required,minItems=1,enum=cluster,enum=pool,enum=machine,enum=pod,enum=orphan,enum=subnet"`
	// The program and its arguments, which no shell reads. Any row fills in $NAME, $CLUSTER and $CONTEXT;
	// any but a pod $ID, $SUBSCRIPTION and $RESOURCE_GROUP; a pool $POOL; a machine $POOL, $NODE and $ADDRESS;
	// and a pod $NAMESPACE and $NODE. $$ is a dollar sign. KUBECONFIG is set to fleettui's.
	Command []string `yaml:"command" loose:"true" jsonschema:"required,minItems=1"`
	// It changes nothing. Any other command asks before it runs, and read-only mode hides and refuses it.
	Harmless bool `yaml:"harmless"`
}

// UserCommands are the commands, as the console takes them.
func (c *Config) UserCommands() []usercommand.Command { return c.commands }

var (
	commandName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)
	// inBraces is how other tools write a placeholder.
	inBraces   = regexp.MustCompile(`(?:^|[^$])\{([A-Za-z_]+)\}`)
	shell      = regexp.MustCompile(`^(?i)(a|ba|da|k|z|fi|t?c)?sh(\.exe)?$`)
	scriptFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	// windowsShell joins all the arguments after its flag into one script.
	windowsShell = regexp.MustCompile(`^(?i)(cmd|powershell|pwsh)(\.exe)?$`)
)

func (c checker) commands(declared []Command) (commands []usercommand.Command) {
	for i, d := range declared {
		at := item("commands", i)
		command := usercommand.Command{
			Name: c.shaped(at+".name", d.Name, commandName, "a command's name; use up to 32 lower-case letters, digits and dashes"),
			Key:  d.Key, Description: d.Description, Args: slices.Clone(d.Command), Harmless: d.Harmless,
			Rows: each(c, at+".rows", d.Rows, func(path, value string) usercommand.Row {
				if model.ContainsFold([]string{"node", "nodes", "no", "vm", "vms"}, value) { // whose nearest spelling would be "pod"
					c.Refuse(path, "%s is not known here; the row of a node or a VM is %q", yamlfile.Quote(value), usercommand.Machine)
					return ""
				}
				return usercommand.Row(c.choice(path, value, texts(usercommand.Rows, "")...))
			}),
		}
		c.need(at+".name", command.Name != "", "the name to type at the prompt")
		c.need(at+".rows", len(d.Rows) > 0, "the kinds of row that it runs on, from "+strings.Join(texts(usercommand.Rows, ""), ", "))
		c.need(at+".command", len(d.Command) > 0, "the program and its arguments, as in [kubectl, --context, $CONTEXT, describe, node, $NODE]")
		if len(d.Command) > 0 {
			command.Args[0] = c.program(item(at+".command", 0), d.Command)
			c.arguments(at+".command", command)
		}
		commands = append(commands, command)
	}
	return commands
}

// program is a name to look for on the PATH, or a path from the config's folder.
func (c checker) program(at string, args []string) string {
	switch name, isPath := args[0], strings.ContainsAny(strings.SplitN(args[0], " ", 2)[0], `/\`); {
	case strings.TrimSpace(name) == "":
		c.Refuse(at, "the program is empty; name it")
	case len(usercommand.In(name)) > 0:
		c.Refuse(at, "a row cannot choose the program; name it, and put placeholders in its arguments")
	case isPath:
		if resolved, err := filepath.Abs(c.path(name)); err == nil { // or ./tool beside ./config.yaml would be sought on the PATH
			return resolved
		}
	case strings.Contains(name, " "):
		c.Refuse(at, "%s is no program, and no shell splits it; give each argument as an item of the list", yamlfile.Quote(name))
	}
	return args[0]
}

func (c checker) arguments(at string, command usercommand.Command) {
	known := texts(usercommand.Placeholders(), "$")
	for i := 1; i < len(command.Args); i++ {
		arg, at := command.Args[i], item(at, i)
		for _, placeholder := range usercommand.In(arg) {
			lacking := slices.IndexFunc(command.Rows, func(row usercommand.Row) bool { return row != "" && !slices.Contains(placeholder.Rows(), row) })
			switch {
			case placeholder.Rows() == nil:
				c.Refuse(at, "$%s is no placeholder, and a dollar sign is written $$; %s", placeholder, yamlfile.Suggest("$"+string(placeholder), known))
			case lacking >= 0:
				c.Refuse(at, "a %s has no $%s; only these rows do: %s", command.Rows[lacking], placeholder, strings.Join(texts(placeholder.Rows(), ""), ", "))
			case isScript(command.Args, i):
				c.Refuse(at, `a shell would run the row's text as code; pass $%s as an argument, as in [sh, -c, 'echo "$1"', sh, $%[1]s]`, placeholder)
			}
		}
		if match := inBraces.FindStringSubmatch(arg); match != nil && model.ContainsFold(known, "$"+match[1]) {
			c.Refuse(at, "{%s} would be passed as it is; write the placeholder as $%s", match[1], strings.ToUpper(match[1]))
		}
	}
}

// isScript reports whether a shell among the arguments before this one would read it as code.
func isScript(args []string, at int) bool {
	for i, arg := range args[:at] {
		switch name, between := path.Base(strings.ReplaceAll(arg, `\`, "/")), args[i+1:at]; {
		case windowsShell.MatchString(name) && !model.ContainsFold(between, "-File"):
			return true
		case shell.MatchString(name):
			// The script is the first argument after -c that is no option.
			flag := slices.IndexFunc(between, scriptFlag.MatchString)
			if flag >= 0 && !slices.ContainsFunc(between[flag:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }) {
				return true
			}
		}
	}
	return false
}

func texts[T ~string](values []T, prefix string) []string {
	return model.Map(values, func(value T) string { return prefix + string(value) })
}
