package config

import (
	"encoding/json"
	"flag"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/fleettui/fleettui/internal/testing/docpage"
)

var update = flag.Bool("update", false, "rewrite docs/config.schema.json and docs/config-keys.md")

func TestSchemaIsCurrent(t *testing.T) {
	generated, err := json.MarshalIndent(schema(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	docpage.Match(t, "config.schema.json", string(generated)+"\n", *update)
}

func schema(t *testing.T) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, ExpandedStruct: true, Anonymous: true,
		Mapper: func(of reflect.Type) *jsonschema.Schema {
			if of == reflect.TypeFor[time.Duration]() {
				return &jsonschema.Schema{Type: "string", Pattern: `^(0|\d+d|(\d+(\.\d+)?(ms|s|m|h))+)$`}
			}
			return nil
		},
	}
	if err := reflector.AddGoComments(reflect.TypeFor[Config]().PkgPath(), "."); err != nil {
		t.Fatal(err)
	}
	for key, comment := range reflector.CommentMap {
		reflector.CommentMap[key] = strings.ReplaceAll(comment, "\n", " ")
	}
	root := reflector.Reflect(&Config{})
	root.Title = "fleettui config"

	for _, of := range []reflect.Type{reflect.TypeFor[Pool](), reflect.TypeFor[OrphanRule](), reflect.TypeFor[Repair](), reflect.TypeFor[Command]()} {
		for field := range of.Fields() {
			if field.Tag.Get("loose") != "" {
				loosen(root.Definitions[of.Name()].Properties.Value(field.Tag.Get("yaml")))
			}
		}
	}
	for _, name := range []string{"Image", "CloudInit"} {
		root.Definitions[name].MinProperties, root.Definitions[name].MaxProperties = new(uint64(1)), new(uint64(1))
	}
	addKindRules(root.Definitions["Pool"])
	return root
}

// loosen lets text be an unquoted number or truth value, which the loader takes as written.
func loosen(property *jsonschema.Schema) {
	switch property.Type {
	case "array":
		property = property.Items
	case "object":
		property = property.AdditionalProperties
	}
	property.Type, property.AnyOf = "", []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}
}

func addKindRules(pool *jsonschema.Schema) {
	for _, kind := range []string{"aks-machines", "vms", "scaleset"} {
		is := &jsonschema.Schema{Properties: jsonschema.NewProperties(), Required: []string{"kind"}}
		is.Properties.Set("kind", &jsonschema.Schema{Const: kind})
		then := &jsonschema.Schema{Properties: jsonschema.NewProperties()}
		for field := range reflect.TypeFor[Pool]().Fields() {
			switch key := field.Tag.Get("yaml"); {
			case !allows(field, kind):
				then.Properties.Set(key, jsonschema.FalseSchema)
			case needs(field, kind):
				then.Required = append(then.Required, key)
			}
		}
		pool.AllOf = append(pool.AllOf, &jsonschema.Schema{If: is, Then: then})
	}
}
