package config

import (
	"path/filepath"
	"testing"
)

func TestACommandsPathIsFromTheConfigsFolder(t *testing.T) {
	beside, err := filepath.Abs("my tool")
	if err != nil {
		t.Fatal(err)
	}
	for program, want := range map[string]string{"./my tool": beside, "kubectl": "kubectl"} {
		config, err := Parse("config.yaml", []byte("commands: [{name: a, rows: [pod], command: ["+program+"]}]"))
		if err != nil || config.UserCommands()[0].Args[0] != want {
			t.Errorf("%s: got %+v, %v; want %s", program, config, err, want)
		}
	}
}
