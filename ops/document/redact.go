package document

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Hidden stands in place of a secret.
const Hidden = "(redacted)"

// These match the name of a field, tag, annotation, variable or flag, in lower case and without its punctuation.
var (
	secretName = regexp.MustCompile(`passw(or)?d|passphrase|secret|token|credential|connectionstring|kubeconfig$|authorization$|` +
		`(pwd|sas|sasur[il]|keys?|keydata)$|(api|access|account|private|shared)key|` +
		`customdata|userdata|cloudinit|protectedsettings|commandtoexecute|unattendcontent|` +
		// These annotations hold a copy of the whole object, often compressed.
		`lastapplied|lasthandled|io(applied|original)$`)
	// referenceName only says where a secret is kept, or what picks a node.
	referenceName = regexp.MustCompile(`(secretname|secret(key)?ref|pullsecrets|secretsprovider|secretproviderclass|topologykeys?|labelkeys)$|^serviceaccounttoken$`)
	punctuation   = regexp.MustCompile(`[^a-z0-9]`)
)

func isSecretName(name string) bool {
	name = punctuation.ReplaceAllString(strings.ToLower(name), "")
	return secretName.MatchString(name) && !referenceName.MatchString(name)
}

// Pair is what may be shown of a label, an annotation or a tag.
func Pair(name, value string) string {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: value}
	if isSecretName(name) {
		hide(node)
	} else {
		redactText(node)
	}
	return node.Value
}

// redact hides the secrets under a node, and counts them. parent is the name of the field that holds the node, or its list.
func redact(node *yaml.Node, parent string) (count int) {
	switch node.Kind {
	case yaml.ScalarNode:
		return redactText(node)
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			name, value := node.Content[i], node.Content[i+1]
			if isSecretField(node, parent, name.Value, value) {
				count += hide(value)
			} else {
				count += redact(value, name.Value)
			}
			count += redactText(name)
		}
	default:
		afterFlag := false
		for _, item := range node.Content {
			text := item.Value
			if afterFlag && !strings.HasPrefix(text, "--") {
				count += hide(item)
			} else {
				count += redact(item, parent)
			}
			afterFlag = strings.HasPrefix(text, "-") && !strings.ContainsAny(text, "= ") && isSecretName(text)
		}
	}
	return count
}

func isSecretField(mapping *yaml.Node, parent, name string, value *yaml.Node) bool {
	freeForm := parent == "tags" || parent == "annotations" || parent == "labels"
	switch {
	case freeForm:
	case name == "value":
		named := field(mapping, "name")
		return parent == "env" || parent == "httpHeaders" || named != nil && isSecretName(named.Value)
	case name == "key": // of a taint, a toleration or a selector
		return len(value.Value) >= 32 && !strings.Contains(value.Value, ".")
	case name == "settings": // of a VM extension, whose scripts and their arguments are user data
		return field(mapping, "publisher") != nil
	case name == "secret" && value.Kind == yaml.MappingNode && (parent == "volumes" || parent == "sources"):
		return false
	}
	return isSecretName(name)
}

// hide replaces a value, unless it can hold no secret.
func hide(node *yaml.Node) int {
	if tag := node.ShortTag(); tag == boolTag || tag == nullTag || node.Value == "" && len(node.Content) == 0 {
		return 0
	}
	*node = yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: Hidden}
	return 1
}

func redactText(node *yaml.Node) int {
	if inner := embedded(node.Value); inner != nil && redact(inner, "") > 0 {
		return hide(node)
	}
	scrubbed := scrub(node.Value)
	if scrubbed == node.Value {
		return 0
	}
	node.Value, node.Tag = scrubbed, stringTag
	return 1
}

// embedded is the JSON or YAML document that a text holds, as many an annotation does, or nil.
func embedded(text string) *yaml.Node {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if node := parseJSON([]byte(text)); node != nil {
			return node
		}
	}
	var file yaml.Node
	if !strings.Contains(text, "\n") || yaml.Unmarshal([]byte(text), &file) != nil || len(file.Content) == 0 || file.Content[0].Kind == yaml.ScalarNode {
		return nil
	}
	return file.Content[0]
}
