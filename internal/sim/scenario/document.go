package scenario

import (
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"
)

// Document is a JSON object as ARM would serve it.
type Document map[string]any

// UnmarshalYAML reads a document. Dates, tag values and zones stay the text they were written as.
func (d *Document) UnmarshalYAML(node *yaml.Node) error {
	keepText(node, false)
	return node.Decode((*map[string]any)(d))
}

func keepText(node *yaml.Node, all bool) {
	if node.Kind == yaml.ScalarNode && (all && node.ShortTag() != "!!null" || node.ShortTag() == "!!timestamp") {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			keepText(child, all)
		} else if key := node.Content[i-i%2]; key.ShortTag() != "!!merge" || child != key {
			keepText(child, all || child == key || key.Value == "tags" || key.Value == "zones")
		}
	}
}

// ID returns the document's ARM ID.
func (d Document) ID() string {
	id, _ := d["id"].(string)
	return id
}

// Created returns the time that its top-level createdTime gives, as a timestamp or as an age
// such as 2h. Without one, the resource is made now.
func (d Document) Created(now time.Time) (time.Time, error) {
	switch value := d["createdTime"].(type) {
	case nil:
		return now, nil
	case time.Time:
		return value, nil
	case string:
		if age, err := time.ParseDuration(value); err == nil {
			return now.Add(-age), nil
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", time.DateOnly} {
			if created, err := time.Parse(layout, value); err == nil {
				return created, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%v is neither a time such as 2026-01-02T15:04:05Z nor an age such as 2h", d["createdTime"])
}

var idForm = form{
	regexp.MustCompile(`(?i)^/subscriptions/[^/]+(/resourceGroups/[^/]+)?/providers/[^/]+(/[^/]+/[^/]+)+$`),
	"/subscriptions/ID/resourceGroups/GROUP/providers/NAMESPACE/TYPE/NAME",
}

// Validate reports what keeps the document from being served.
func (d Document) Validate() error { return checkAlone("document", d.checkValues) }

func (d Document) checkValues(c checker) {
	c.need("id", d.ID())
	c.shaped("id", d.ID(), idForm)
	_, err := d.Created(time.Time{})
	c.note("createdTime", err)
	d.checkJSON(c)
}

func (d Document) checkJSON(c checker) {
	_, err := json.Marshal(d)
	c.refuseIf(err != nil, "", "it cannot be written as JSON: %v", err)
}
