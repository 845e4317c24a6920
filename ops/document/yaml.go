package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/fleettui/fleettui/model"
)

const (
	stringTag = "!!str"
	boolTag   = "!!bool"
	nullTag   = "!!null"
)

// FromJSON keeps the order of the fields. As kubectl does, it leaves out metadata.managedFields.
func FromJSON(data []byte) (Document, error) {
	root := parseJSON(data)
	if root == nil || root.Kind != yaml.MappingNode {
		return Document{}, errors.New("the answer is not a JSON object; check for a proxy in between")
	}
	if metadata := field(root, "metadata"); metadata != nil {
		if at := fieldIndex(metadata, "managedFields"); at >= 0 {
			metadata.Content = slices.Delete(metadata.Content, at, at+2)
		}
	}
	return FromNode(root)
}

// FromNode redacts a tree in place, and writes it.
func FromNode(root *yaml.Node) (Document, error) {
	redacted := redact(root, "")
	quote(root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := cmp.Or(encoder.Encode(root), encoder.Close()); err != nil {
		return Document{}, err
	}
	return Document{YAML: escapeControls(text.String()), Redacted: redacted}, nil
}

// parseJSON returns nil for anything but one JSON value. The YAML library would refuse some JSON, such as an escaped surrogate pair.
func parseJSON(data []byte) *yaml.Node {
	if !json.Valid(data) { // which also bounds the depth
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return nextValue(decoder)
}

func nextValue(decoder *json.Decoder) *yaml.Node {
	token, _ := decoder.Token() // the text is valid
	switch token := token.(type) {
	case json.Delim:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			node.Content = append(node.Content, nextValue(decoder))
		}
		_, _ = decoder.Token()
		return node
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: token}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}

func fieldIndex(mapping *yaml.Node, name string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

func field(mapping *yaml.Node, name string) *yaml.Node {
	if at := fieldIndex(mapping, name); at >= 0 {
		return mapping.Content[at+1]
	}
	return nil
}

func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' || r == 0x7f
	}
	return model.Clean(string(r)) != string(r)
}

// oldBooleans are text to this library, and truth values to kubectl.
var oldBooleans = []string{"y", "n", "yes", "no", "on", "off"}

// quote puts double quotes round those, and round each text whose control characters need YAML's escapes.
func quote(node *yaml.Node) {
	if strings.ContainsFunc(node.Value, isControl) || model.ContainsFold(oldBooleans, node.Value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quote(child)
	}
}

// escapeControls escapes those that YAML counts as printable, such as a direction override.
func escapeControls(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if isControl(r) {
			fmt.Fprintf(&escaped, `\u%04X`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
