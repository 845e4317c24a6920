package cli

import (
	"cmp"
	"errors"
	"reflect"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// requestFlags binds a command's flags to the tagged fields of a request. It is the inverse of ops.Args.
type requestFlags struct {
	value    reflect.Value
	names    reflect.Value // the field that takes the arguments
	clusters *[]string     // the field that the global --cluster fills
}

func bindRequest(flags *pflag.FlagSet, zero ops.Request) *requestFlags {
	r := &requestFlags{value: reflect.New(reflect.TypeOf(zero)).Elem()}
	r.bind(flags, zero.Kind(), r.value)
	return r
}

func (r *requestFlags) bind(flags *pflag.FlagSet, kind ops.Kind, options reflect.Value) {
	if options.Type() == reflect.TypeFor[drain.Options]() {
		flags.Bool("ignore-daemonsets", false, flagHelp["ignore-daemonsets"])
	}
	for field, value := range options.Fields() {
		tag, tagged := field.Tag.Lookup("flag")
		if !tagged {
			r.bind(flags, kind, value)
			continue
		}
		if tag == "" {
			r.names = value
			continue
		}
		if kind == ops.KindDrain && tag == "delete-local-data" {
			continue
		}
		name, help := ops.FlagName(kind, tag), flagHelp[tag]
		switch target := value.Addr().Interface().(type) {
		case *bool:
			flags.BoolVar(target, name, false, help)
		case *string:
			flags.StringVar(target, name, "", help)
		case *[]string:
			if tag == "cluster" {
				r.clusters = target
			} else {
				flags.Var(listValue{list: target}, name, help)
			}
		case *int:
			flags.Func(name, help, setting(target, wholeNumber(1)))
		case **int:
			least := 0
			if tag == "grace-period" {
				least = -1 // kubectl's way to ask for each pod's own
			}
			flags.Func(name, help, setting(target, optional(wholeNumber(least))))
		case *time.Duration:
			parse := duration
			if tag == "drain-timeout" {
				parse = timeLimit
			}
			flags.Func(name, help, setting(target, parse))
		case **time.Duration:
			flags.Func(name, help, setting(target, optional(duration)))
		default:
			panic("no flag type for the request field " + field.Name)
		}
	}
}

// request is what the parsed flags and the arguments ask for.
func (r *requestFlags) request(args, clusters []string) ops.Request {
	switch {
	case len(args) == 0:
	case r.names.Kind() == reflect.String:
		r.names.SetString(args[0])
	default:
		r.names.Set(reflect.ValueOf(args))
	}
	if r.clusters != nil {
		*r.clusters = clusters
	}
	return r.value.Interface().(ops.Request)
}

func setting[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

// optional leaves the field unset for a negative value.
func optional[T int | time.Duration](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		if err != nil || value < 0 {
			return nil, err
		}
		return &value, nil
	}
}

func wholeNumber(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil || int(number) < least {
			return 0, errors.New("give a whole number, at least " + strconv.Itoa(least))
		}
		return int(number), nil
	}
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("give a length of time with its unit, such as 90s, 10m or 2h")
	}
	return d, nil
}

// timeLimit takes 0 for none, as kubectl does. A request's own zero asks for the default.
func timeLimit(text string) (time.Duration, error) {
	d, err := duration(text)
	return cmp.Or(d, ops.NoLimit), err
}
