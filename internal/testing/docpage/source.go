package docpage

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

const module = "github.com/fleettui/fleettui/"

// declaration is what the source says of a named type.
type declaration struct {
	fields    map[string]string // each one's comment, by its name in Go
	constants []constant
}

// constant is one value of a string type.
type constant struct{ value, comment string }

// Constants adds a table of the constants of a string type, each with its comment.
func (p *Page) Constants(of reflect.Type, heading string) {
	var rows [][]string
	for _, c := range p.declarationOf(of).constants {
		if c.comment == "" {
			p.t.Errorf("the %s %q needs a comment, which docs/%s prints", of, c.value, p.file)
		}
		rows = append(rows, []string{Code(c.value), c.comment})
	}
	p.Table(rows, heading, "Meaning")
}

// declarationOf is empty for a type from outside the module.
func (p *Page) declarationOf(of reflect.Type) declaration {
	found := declaration{fields: map[string]string{}}
	dir, ours := strings.CutPrefix(of.PkgPath(), module)
	if !ours {
		return found
	}
	root, _ := locate(p.t)
	paths, _ := filepath.Glob(filepath.Join(root, dir, "*.go")) // the pattern is well formed
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			p.t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			found.add(of.Name(), node)
		}
	}
	return found
}

// add takes the node if it declares the type of that name, or one of its constants.
func (d *declaration) add(name string, node ast.Node) {
	switch spec := node.(type) {
	case *ast.TypeSpec:
		if body, is := spec.Type.(*ast.StructType); is && spec.Name.Name == name {
			for _, field := range body.Fields.List {
				for _, ident := range field.Names {
					d.fields[ident.Name] = comment(field.Doc, field.Comment)
				}
			}
		}
	case *ast.ValueSpec:
		if of, is := spec.Type.(*ast.Ident); is && of.Name == name && len(spec.Values) == 1 {
			if literal, is := spec.Values[0].(*ast.BasicLit); is {
				value, _ := strconv.Unquote(literal.Value) // the parser has checked it
				d.constants = append(d.constants, constant{value, comment(spec.Doc, spec.Comment)})
			}
		}
	}
}

func comment(above, beside *ast.CommentGroup) string {
	return strings.Join(strings.Fields(cmp.Or(above, beside).Text()), " ")
}
