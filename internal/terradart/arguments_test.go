package terradart

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/terradart/standin"
)

// sampler makes, from the facts alone, a body that sets every argument that they describe.
type sampler struct {
	nested    map[string]standin.Nested
	sensitive []string
	// turn picks among the choices of each sealed class.
	turn int
}

func (s sampler) body(params []standin.Param, path string) (body map[string]any, ok bool) {
	body = map[string]any{}
	for _, param := range params {
		name := strings.TrimRight(param.Type[strings.LastIndexAny(param.Type, "< ")+1:], ">?")
		class, key := s.nested[name], param.TF
		if class.Kind == "sealed" {
			choices := slices.DeleteFunc(slices.Sorted(maps.Keys(s.nested)), func(c string) bool { return s.nested[c].Extends != name || !s.nested[c].Regular })
			if len(choices) > 0 {
				class = s.nested[choices[s.turn%len(choices)]]
				key += class.BlockKey
			}
		}
		value, described := s.value(param, class, strings.TrimSuffix(within(path, key), "."))
		switch {
		case param.Inherited || !described && !param.Required:
		case !described:
			return nil, false
		case key == "":
			maps.Copy(body, value.(map[string]any))
		default:
			at, steps := body, strings.Split(key, ".")
			for _, step := range steps[:len(steps)-1] {
				if at[step] == nil {
					at[step] = map[string]any{}
				}
				at = at[step].(map[string]any)
			}
			at[steps[len(steps)-1]] = value
		}
	}
	return body, true
}

func (s sampler) value(param standin.Param, class standin.Nested, path string) (value any, ok bool) {
	switch typ := param.Type; {
	case param.Shape == "other" || param.Shape == "extra" || class.Kind == "sealed" || class.Kind == "class" && class.Params == nil:
		return nil, false
	case class.Kind == "class":
		return s.body(class.Params, path)
	case slices.Contains(s.sensitive, path):
		return "${var.secret}", true
	case class.Kind == "enum" && strings.HasPrefix(typ, "TfArg<List"):
		return nil, false
	case class.Kind == "enum":
		value = slices.Max(slices.Collect(maps.Values(class.Members)))
	case strings.Contains(typ, "Map<"):
		value = map[string]any{"key": path}
	case strings.Contains(typ, "String"):
		value = path
	case strings.Contains(typ, "bool"):
		value = true
	default:
		value = float64(len(path))
	}
	if strings.Contains(param.Type, "List<") {
		value = []any{value}
	}
	return value, true
}

// unlisted takes single blocks out of their lists, as the facts leave open how each is written.
func unlisted(value any) any {
	switch value := value.(type) {
	case []any:
		if block, ok := value[0].(map[string]any); ok && len(value) == 1 {
			return unlisted(block)
		}
	case map[string]any:
		for key := range value {
			value[key] = unlisted(value[key])
		}
	}
	return value
}

// Each argument of each wrapper is translated. With -thorough, the Stack must also give it back.
func TestEveryArgumentOfEveryWrapper(t *testing.T) {
	google := googleFacts(t)
	t.Parallel()
	s := sampler{nested: map[string]standin.Nested{}}
	for _, entry := range google.Entries {
		for _, nested := range entry.Nested {
			s.nested[nested.Name] = nested
		}
	}
	resources := map[string]any{}
	for _, entry := range google.Entries {
		bodies := map[string]any{}
		for s.turn = range 8 {
			s.sensitive = entry.Sensitive
			if body, ok := s.body(entry.Params, ""); ok && entry.Kind == "resource" && !slices.ContainsFunc(slices.Collect(maps.Values(bodies)), func(other any) bool { return cmp.Equal(other, any(body)) }) {
				bodies[strings.Repeat("a", s.turn+1)], resources[entry.Type] = body, bodies
			}
		}
	}
	if t.Logf("%d wrappers", len(resources)); len(resources) < 110 {
		t.Fatal("too few")
	}
	module := Module{Source: string(must(json.Marshal(map[string]any{"resource": resources, "variable": map[string]any{"secret": map[string]any{}}})))}
	for _, form := range standin.Forms {
		packages, project := standIns(t, form, google), t.TempDir()
		migration := migrate(t, openCatalog(t, packages), module)
		for _, kept := range migration.Report.Kept {
			if kept.Address != "variable.secret" {
				t.Errorf("%s: %s stays: %s", form.Version, kept.Address, kept.Reason)
			}
		}
		if !*thorough {
			continue
		}
		synthesize(t, project, packages, []*Migration{migration})
		var got map[string]any
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(project, "main/tf-out/main.tf.json"))), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(unlisted(resources), unlisted(got["resource"])); diff != "" {
			t.Errorf("%s:\n%s", form.Version, diff)
		}
	}
}
