package cli

import (
	"testing"
)

func TestABadCommandInTheConfigIsRefusedByCheckAndAtStart(t *testing.T) {
	for entry, want := range map[string]string{
		`{name: a, rows: [machine], command: [ssh, $NODES]}`:                   `line 2: commands[0].command[1]: $NODES is no placeholder, and a dollar sign is written $$; did you mean "$NODE"?`,
		`{name: a, rows: [machine], command: [ssh, "${NODE"]}`:                 "is no placeholder",
		`{name: a, rows: [machine], command: [ssh, "{node}"]}`:                 "write the placeholder as $NODE",
		`{name: a, rows: [pod, pool], command: [ssh, $NODE]}`:                  "a pool has no $NODE",
		`{name: a, rows: [machines], command: [ssh]}`:                          `did you mean "machine"?`,
		`{name: a, rows: [node], command: [ssh]}`:                              `the row of a node or a VM is "machine"`,
		`{name: a, command: [ssh]}`:                                            "commands[0].rows: this is missing",
		`{rows: [pod], command: [ssh]}`:                                        "commands[0].name: this is missing",
		`{name: My Tool, rows: [pod], command: [ssh]}`:                         "is not a command's name",
		`{name: a, rows: [pod], command: []}`:                                  "commands[0].command: this is missing",
		`{name: a, rows: [pod], command: [""]}`:                                "the program is empty",
		`{name: a, rows: [pod], command: [$NAME]}`:                             "a row cannot choose the program",
		`{name: a, rows: [pod], command: [kubectl get pod/x]}`:                 "no shell splits it",
		`{name: a, rows: [pod], command: ssh host}`:                            "commands[0].command",
		`{name: a, rows: [pod], command: [env, /bin/bash, -ec, "echo $NAME"]}`: "a shell would run the row's text as code",
		`{name: a, rows: [pod], command: [pwsh, -Command, echo, $NAME]}`:       "a shell would run the row's text as code",
		`{name: a, key: r, rows: [pod], command: [ssh]}`:                       `"r" is the key of both a and drain`,
		`{name: drain, rows: [pod], command: [ssh]}`:                           `the name "drain" is taken`,
	} {
		path := writeFile(t, "config.yaml", "commands:\n  - "+entry+"\n")
		fleettui(t, nil, "config", "check", path).Exits(exitUsage, want)
		fleettui(t, nil, "--no-azure", "--config", path).Exits(exitUsage, want)
	}
	good := `commands: [{name: a, key: 0, rows: [pod], harmless: true, command: [sh, -c, 'echo "$1" $$HOME', sh, $NAME, 5, "{.metadata.name}"]}]`
	fleettui(t, nil, "config", "check", writeFile(t, "config.yaml", good)).Exits(exitDone)
}
