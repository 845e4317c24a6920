package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

type change struct {
	resource string
	row      Row
}

// RecordChange logs the difference between two versions of a resource, as JSON. Nil is a resource that is not there.
func (l *Log) RecordChange(resource, correlationID string, at time.Time, before, after []byte) {
	kind, changes := "Update", Row{}
	switch {
	case before == nil && after == nil:
		return
	case before == nil:
		kind = "Create"
	case after == nil:
		kind = "Delete"
	default:
		old, current := flatten(before), flatten(after)
		for _, path := range slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(current))) {
			if old[path] != current[path] && !strings.HasSuffix(strings.ToLower(path), "etag") {
				changes[path] = Row{"propertyChangeType": "Update", "changeCategory": "User", "previousValue": cmp.Or(old[path], "null"), "newValue": cmp.Or(current[path], "null")}
			}
		}
		if len(changes) == 0 {
			return
		}
	}
	l.changes = append(l.changes[max(len(l.changes)-mostKept, 0):], change{resource, Row{
		"id": resource + "/Microsoft.Resources/changes/" + correlationID, "name": correlationID, "type": "Microsoft.Resources/changes",
		"properties": Row{
			"targetResourceId": resource, "changeType": kind, "changes": changes,
			"changeAttributes": Row{"correlationId": correlationID, "timestamp": at.UTC().Format(time.RFC3339Nano), "changesCount": len(changes)},
		},
	}})
}

// flatten gives each value of a document by its dotted path.
func flatten(document []byte) map[string]string {
	var root any
	_ = json.Unmarshal(document, &root) // the simulator encoded it
	flat := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case Row:
			for key, inner := range value {
				walk(strings.TrimPrefix(path+"."+key, "."), inner)
			}
		case []any:
			for i, inner := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), inner)
			}
		case nil:
		default:
			flat[path] = fmt.Sprint(value)
		}
	}
	walk("", root)
	return flat
}

// Changes lists a resource's changes, newest first.
func (l *Log) Changes(resource string) (rows []Row) {
	for _, c := range slices.Backward(l.changes) {
		if strings.EqualFold(c.resource, resource) {
			rows = append(rows, c.row)
		}
	}
	return rows
}
