package usercommand

import (
	"slices"
	"strings"
	"testing"
)

func TestARowsTextStaysOneArgument(t *testing.T) {
	const hostile = `a b; $(rm -rf ~) "$NODE" $$ *`
	command := Command{Args: []string{"tool", "$NAME", "--node=${NODE}x", "$$NAME costs $5", "{.metadata.name}"}}
	got, err := command.Fill(map[Placeholder]string{Name: hostile, Node: "n1"})
	if want := []string{"tool", hostile, "--node=n1x", "$NAME costs $5", "{.metadata.name}"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestAValueThatIsMoreThanTextIsRefused(t *testing.T) {
	for value, want := range map[string]string{
		"": "no value for $NAME", "-oProxyCommand=x": "take for a flag", "+!sh": "take for a flag", "@/etc/passwd": "take for a flag", "a\nb": "control characters",
	} {
		if args, err := (Command{Args: []string{"ssh", "$NAME"}}).Fill(map[Placeholder]string{Name: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", value, args, err, want)
		}
	}
}
