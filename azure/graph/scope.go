package graph

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// mostInScope bounds the names in a query. With more clusters than that, little is saved.
const mostInScope = 50

// plainName is text that can stand between KQL's quotes, and that JSON does not escape.
var plainName = regexp.MustCompile(`^[\w.()@:-]+$`)

// expressible is the scope, or all of Azure if a query cannot safely name it.
func expressible(scope model.GraphScope) model.GraphScope {
	names := slices.Concat(model.Map(scope.Groups, model.ID.Group), scope.Clusters)
	if len(names) > mostInScope || slices.ContainsFunc(names, func(name string) bool { return !plainName.MatchString(name) }) {
		return model.GraphScope{}
	}
	return scope
}

// within narrows a query to an expressible scope. It may bring more than the scope, and never less.
func (q query) within(scope model.GraphScope) query {
	if scope.Whole() {
		return q
	}
	var tests []string
	if len(scope.Groups) > 0 {
		tests = append(tests, "resourceGroup in~ ('"+strings.Join(model.Map(scope.Groups, model.ID.Group), "', '")+"')")
	}
	for _, name := range scope.Clusters {
		// A tag's name ignores case, and tags['name'] does not.
		for _, text := range model.ClusterTagTexts(name) {
			tests = append(tests, "tostring(tags) contains '"+text+"'")
		}
	}
	q.text = strings.Replace(q.text, " | project ", " | where "+strings.Join(tests, " or ")+" | project ", 1)
	return q
}
