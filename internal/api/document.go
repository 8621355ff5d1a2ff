package api

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/suite"
)

func humaConfig(version string) huma.Config {
	c := huma.DefaultConfig("Pawl", version)
	// The default pages load scripts from other hosts, and the default hook adds a field to every answer.
	c.DocsPath = ""
	c.OpenAPIPath = ""
	c.SchemasPath = ""
	c.CreateHooks = nil
	c.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	// A body is often a file, as an editor saved it.
	lenient := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: func(data []byte, v any) error {
		return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), v)
	}}
	c.Formats = map[string]huma.Format{"application/json": lenient, "json": lenient}
	c.Transformers = []huma.Transformer{reword}
	c.Info.Description = "Later releases add routes, fields and types of event, so ignore those that you do not know. Errors are RFC 9457 problems."
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token":  {Type: "http", Scheme: "bearer"},
		"cookie": {Type: "apiKey", In: "cookie", Name: cookieName},
	}
	c.Security = []map[string][]string{{"token": {}}, {"cookie": {}}}
	return c
}

// schemaName keeps the names that generated clients know, where Go spells a type otherwise.
func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[event.File]() || t == reflect.TypeFor[*event.File]() {
		return "PartFile" // File is one in a directory
	}
	if t == reflect.TypeFor[suite.File]() {
		return "CaseFile"
	}
	if t.PkgPath() == reflect.TypeFor[crew.Edit]().PkgPath() && t.Kind() == reflect.Struct {
		return "Team" + t.Name() // which are plain words in their own package
	}
	return strings.NewReplacer("MCPEntry", "McpEntry", "MCPClient", "McpClient").Replace(huma.DefaultSchemaNamer(t, hint))
}

// finishDocument lets answers gain fields. Requests stay closed, so that a misspelt field is refused and not ignored.
func finishDocument(doc *huma.OpenAPI) {
	registry, closed := doc.Components.Schemas, map[*huma.Schema]bool{}
	var mark func(*huma.Schema)
	mark = func(s *huma.Schema) {
		if s != nil && s.Ref != "" {
			s = registry.SchemaFromRef(s.Ref)
		}
		if s == nil || closed[s] {
			return
		}
		closed[s] = true
		values, _ := s.AdditionalProperties.(*huma.Schema)
		mark(values)
		mark(s.Items)
		for _, p := range s.Properties {
			mark(p)
		}
	}
	for _, path := range doc.Paths {
		for _, o := range []*huma.Operation{path.Post, path.Put, path.Patch, path.Delete} {
			if o != nil && o.RequestBody != nil {
				for _, content := range o.RequestBody.Content {
					mark(content.Schema)
				}
			}
		}
	}
	for _, s := range registry.Map() {
		if s.AdditionalProperties == false && !closed[s] {
			s.AdditionalProperties = nil
		}
	}
	delete(registry.Map(), "ErrorModel")
	delete(registry.Map(), "ErrorDetail")
}
