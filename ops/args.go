package ops

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
)

// Args is the command, without the program's name, that makes the same request.
func Args(request Request) []string {
	var names, flags []string
	var walk func(reflect.Value)
	walk = func(options reflect.Value) {
		for field, value := range options.Fields() {
			flag, tagged := field.Tag.Lookup("flag")
			switch {
			case !tagged:
				walk(value)
			case value.IsZero():
			case flag == "":
				names = append(names, flagValues(value)...)
			case value.Kind() == reflect.Bool:
				flags = append(flags, "--"+flag)
			default:
				for _, text := range flagValues(value) {
					flags = append(flags, "--"+FlagName(request.Kind(), flag)+"="+text)
				}
			}
		}
	}
	walk(reflect.ValueOf(request))
	return append(append([]string{string(request.Kind())}, names...), flags...)
}

// FlagName is the flag that a command gives to a request field with that flag tag.
func FlagName(kind Kind, tag string) string {
	if kind == KindDrain && tag == "drain-timeout" {
		return "timeout"
	}
	return tag
}

func flagValues(value reflect.Value) []string {
	if list, ok := reflect.TypeAssert[[]string](value); ok {
		return list
	}
	if limit, _ := reflect.TypeAssert[time.Duration](value); limit == NoLimit {
		return []string{"0"}
	}
	return []string{fmt.Sprint(reflect.Indirect(value).Interface())}
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine joins arguments into a line that is safe to paste into a POSIX shell.
func CommandLine(args []string) string {
	words := []string{"fleettui"}
	for _, arg := range args {
		if !shellWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
