// Package usercommand has the commands that users add to the console: the kinds of row that
// they run on, and the placeholders that a row fills in. No shell ever reads an argument.
package usercommand

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Row is a kind of row.
type Row string

// The kinds of row.
const (
	Cluster Row = "cluster"
	Pool    Row = "pool"
	Machine Row = "machine"
	Pod     Row = "pod"
	Orphan  Row = "orphan"
	Subnet  Row = "subnet"
)

// Rows lists every kind of row.
var Rows = []Row{Cluster, Pool, Machine, Pod, Orphan, Subnet}

// Placeholder is a name that follows a dollar sign in an argument.
type Placeholder string

// The placeholders.
const (
	Name          Placeholder = "NAME"
	ClusterName   Placeholder = "CLUSTER"
	Context       Placeholder = "CONTEXT"
	PoolName      Placeholder = "POOL"
	Node          Placeholder = "NODE"
	Address       Placeholder = "ADDRESS"
	Namespace     Placeholder = "NAMESPACE"
	ID            Placeholder = "ID"
	Subscription  Placeholder = "SUBSCRIPTION"
	ResourceGroup Placeholder = "RESOURCE_GROUP"
)

var inAzure = []Row{Cluster, Pool, Machine, Orphan, Subnet}

// rowsOf says which kinds of row can fill each placeholder in.
var rowsOf = map[Placeholder][]Row{
	Name: Rows, ClusterName: Rows, Context: Rows,
	PoolName: {Pool, Machine}, Node: {Machine, Pod}, Address: {Machine}, Namespace: {Pod},
	ID: inAzure, Subscription: inAzure, ResourceGroup: inAzure,
}

// Placeholders lists them by name.
func Placeholders() []Placeholder { return slices.Sorted(maps.Keys(rowsOf)) }

// Rows lists the kinds of row that have the placeholder. An unknown one has none.
func (p Placeholder) Rows() []Row { return rowsOf[p] }

// Command is a program that a key starts on a row.
type Command struct {
	Name, Key, Description string
	Rows                   []Row
	Args                   []string // the program first
	Harmless               bool
}

// reference matches $NAME, ${NAME} and $$. A dollar sign before anything else, as in $1, is plain text.
var reference = regexp.MustCompile(`\$(?:\$|\{[^}]*\}?|[A-Za-z_]\w*)`)

const dollar = "$$"

func named(reference string) Placeholder {
	name := reference[1:]
	if strings.HasPrefix(name, "{") && strings.HasSuffix(name, "}") {
		name = name[1 : len(name)-1]
	}
	return Placeholder(name)
}

// In lists the placeholders that arguments name, known or not.
func In(args ...string) (found []Placeholder) {
	for _, arg := range args {
		for _, match := range reference.FindAllString(arg, -1) {
			if match != dollar && !slices.Contains(found, named(match)) {
				found = append(found, named(match))
			}
		}
	}
	return found
}

// Fill puts a row's values in place of the placeholders. Each argument stays one, and a value is never
// searched for placeholders. It refuses a value that is missing, or that a program could take for more than text.
func (c Command) Fill(values map[Placeholder]string) ([]string, error) {
	for _, placeholder := range In(c.Args...) {
		switch value := values[placeholder]; {
		case value == "":
			return nil, fmt.Errorf("this row has no value for $%s", placeholder)
		case model.Clean(value) != value:
			return nil, fmt.Errorf("$%s is %q, which has control characters", placeholder, value)
		case strings.ContainsAny(value[:1], "-+@"): // a flag, less's and vim's commands, or the Azure CLI's name of a file to read
			return nil, fmt.Errorf("$%s is %q, which %s could take for a flag", placeholder, value, c.Args[0])
		}
	}
	return model.Map(c.Args, func(arg string) string {
		return reference.ReplaceAllStringFunc(arg, func(match string) string {
			if match == dollar {
				return "$"
			}
			return values[named(match)]
		})
	}), nil
}
