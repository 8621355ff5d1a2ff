package cli_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/internal/cli"
	"github.com/pawl-runtime/pawl/internal/config"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

const module = "github.com/pawl-runtime/pawl"

var promise = flag.Bool("promise", false, "add what is new to the lists in testdata/released")

// A surface has a line for each thing that a program may rely on.
type surface []string

func (s *surface) add(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

func TestAllThatWasReleasedIsStillThere(t *testing.T) {
	t.Parallel()
	for name, list := range map[string]func(*surface){
		"go":       func(s *surface) { s.packages(t) },
		"commands": func(s *surface) { s.command(cli.Commands()) },
		"settings": func(s *surface) { s.settings("", reflect.TypeFor[config.Config]()) },
		"http":     func(s *surface) { s.routes(t) },
	} {
		var now surface
		list(&now)
		file := "testdata/released/" + name + ".txt"
		text, _ := os.ReadFile(file)
		released := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, now))))
		for _, line := range all {
			if !slices.Contains(now, line) {
				t.Errorf("%s: this was released, and is gone or has changed: %s", file, line)
			} else if !*promise && !slices.Contains(released, line) {
				t.Errorf("%s: this is new; run the test with -promise if it is to stay for good: %s", file, line)
			}
		}
		if *promise {
			st.Check(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o600))
		}
	}
}

func (s *surface) packages(t *testing.T) {
	var public []string
	list := func(args ...string) []string {
		out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
		st.Check(t, err)
		return strings.Fields(string(out))
	}
	for _, path := range list("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, module+"/...") {
		if !strings.Contains(path, "/internal/") {
			public = append(public, path)
		}
	}
	exports := list(append([]string{"-export", "-f", "{{.Export}}"}, public...)...)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[slices.Index(public, path)]) })
	for _, path := range public {
		pkg, err := compiled.Import(path)
		st.Check(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				s.object(strings.TrimPrefix(path, "github.com/pawl-runtime/")+"."+name, pkg.Scope().Lookup(name))
			}
		}
	}
}

func (s *surface) object(name string, o types.Object) {
	switch o := o.(type) {
	case *types.Const:
		s.add("%s %s = %s", name, typeText(o.Type()), o.Val().ExactString())
	case *types.TypeName:
		if fields, ok := o.Type().Underlying().(*types.Struct); !ok {
			s.add("%s type %s", name, typeText(o.Type().Underlying())) // so an interface cannot gain a method
		} else {
			if s.add("%s struct", name); types.Comparable(fields) {
				s.add("%s is comparable", name)
			}
			for i := range fields.NumFields() {
				if f := fields.Field(i); f.Exported() {
					key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
					s.add("%s", strings.TrimSpace(name+"."+f.Name()+" "+typeText(f.Type())+" "+key))
				}
			}
		}
		for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
			if m.Obj().Exported() {
				s.add("%s.%s %s", name, m.Obj().Name(), typeText(m.Type()))
			}
		}
	default:
		s.add("%s %s", name, typeText(o.Type()))
	}
}

// typeText leaves out the names of a function's parameters, which may change.
func typeText(t types.Type) string {
	f, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) (texts []string) {
		for v := range tuple.Variables() {
			texts = append(texts, typeText(v.Type()))
		}
		return texts
	}
	in := list(f.Params())
	if f.Variadic() {
		in[len(in)-1] = strings.Replace(in[len(in)-1], "[]", "...", 1)
	}
	return fmt.Sprintf("func(%s) (%s)", strings.Join(in, ", "), strings.Join(list(f.Results()), ", "))
}

func (s *surface) command(c *cobra.Command) {
	s.add("%s", c.CommandPath())
	c.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if s.add("%s --%s", c.CommandPath(), f.Name); f.Shorthand != "" {
			s.add("%s -%s is --%s", c.CommandPath(), f.Shorthand, f.Name)
		}
	})
	for _, below := range c.Commands() {
		s.command(below)
	}
}

func (s *surface) settings(key string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		s.settings(key, t.Elem())
	case reflect.Map:
		s.settings(key+".*", t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("toml"), ","); name != "" && name != "-" {
				s.add("%s", strings.TrimPrefix(key+"."+name, "."))
				s.settings(key+"."+name, f.Type)
			} else if f.Anonymous {
				s.settings(key, f.Type)
			}
		}
	default:
	}
}

func (s *surface) routes(t *testing.T) {
	document := st.As[struct {
		Paths map[string]map[string]struct {
			OperationID string
			Parameters  []struct{ Name, In string }
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]struct{} }
		}
	}](st.Start(t, nil).Do("GET /openapi.json", nil))
	for path, methods := range document.Paths {
		for method, op := range methods {
			s.add("%s %s is %s", path, strings.ToUpper(method), op.OperationID)
			for _, p := range op.Parameters {
				if p.In != "path" {
					s.add("%s %s takes %s", path, strings.ToUpper(method), p.Name)
				}
			}
		}
	}
	for name, schema := range document.Components.Schemas {
		for field := range schema.Properties {
			s.add("%s.%s", name, field)
		}
	}
}
