package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

const scaffoldDescription = "Make a new unit from a module, or copy a unit or stack, into an empty or new directory. catalog lists the sources. " +
	"Afterwards fill in what todo names, then validate and plan. In a cluster it writes nothing and returns a patch."

type scaffoldInput struct {
	WorkingDir   string            `json:"working_dir,omitempty" jsonschema:"The directory that the other paths are relative to, itself relative to the server root. Defaults to the root."`
	Source       string            `json:"source" jsonschema:"A component_source from catalog, a local directory or a Terragrunt source address. Git without a ref is pinned to its newest release tag."`
	OutputFolder string            `json:"output_folder,omitempty" jsonschema:"Where the files go: an empty or new directory under the server root. Defaults to working_dir."`
	Values       map[string]string `json:"values,omitempty" jsonschema:"HCL expressions for a module's variables, or a unit's or stack's values, by name. A string needs its HCL quotes."`
	Template     string            `json:"template,omitempty" jsonschema:"A Boilerplate template's directory or address. Defaults to the module's .boilerplate, then the catalog's default_template, then the built-in one."`
	Vars         templateVars      `json:"vars,omitempty" jsonschema:"The template's variables, and the options Ref, EnableRootInclude, RootFileName, SourceUrlType and SourceGitSshUser: an object, or a list of NAME=VALUE."`
	VarFiles     []string          `json:"var_files,omitempty" jsonschema:"YAML files of more such variables. They beat vars."`
}

type scaffoldOutput struct {
	OutputFolder string   `json:"output_folder" jsonschema:"The absolute directory that the files are relative to."`
	Kind         string   `json:"kind" jsonschema:"What the source was: module, unit or stack."`
	Files        []string `json:"files" jsonschema:"The files, as many as fit in a result."`
	FileCount    int      `json:"file_count"`
	Todo         []string `json:"todo,omitempty" jsonschema:"The names written as TODO placeholders."`
	Patch        string   `json:"patch,omitempty" jsonschema:"In a cluster, where nothing is written: the git diff that creates the files."`
	Degraded     []string `json:"degraded,omitempty" jsonschema:"What was left undone, and what would do it."`
}

// templateVars come as an object, or as the arguments of Terragrunt's --var.
type templateVars map[string]any

func (v *templateVars) UnmarshalJSON(data []byte) error {
	var pairs []string
	if json.Unmarshal(data, &pairs) != nil {
		err := json.Unmarshal(data, (*map[string]any)(v))
		withIntegers(map[string]any(*v))
		return err
	}
	*v = templateVars{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return fmt.Errorf("vars has %q: write it as NAME=VALUE", pair)
		}
		var value any
		if err := boilerplate.DecodeYAML([]byte(text), &value); err != nil {
			return fmt.Errorf("the value of %s in vars is not YAML, so put it in quotes: %w", name, err)
		}
		if value == nil {
			value = text
		}
		(*v)[name] = value
	}
	return nil
}

// withIntegers turns whole numbers into ints, in place. A template would print the float 12345678 as 1.2345678e+07.
func withIntegers(value any) any {
	switch v := value.(type) {
	case float64:
		if v == float64(int(v)) {
			return int(v)
		}
	case []any:
		for i := range v {
			v[i] = withIntegers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withIntegers(v[key])
		}
	}
	return value
}

func (r *reader) addScaffold(s *mcp.Server, open Opener) {
	schema, err := jsonschema.For[scaffoldInput](nil)
	if err != nil {
		panic(err)
	}
	schema.Properties["vars"] = &jsonschema.Schema{
		Description: schema.Properties["vars"].Description,
		AnyOf:       []*jsonschema.Schema{{Type: "object"}, {Type: "array", Items: &jsonschema.Schema{Type: "string"}}},
	}
	mcp.AddTool(s, &mcp.Tool{
		Name:        "scaffold",
		Description: scaffoldDescription,
		InputSchema: schema,
		Annotations: &mcp.ToolAnnotations{
			Title:           "Scaffold a unit or stack",
			DestructiveHint: new(false),
			OpenWorldHint:   new(true),
		},
	}, func(ctx context.Context, _ *mcp.CallToolRequest, in scaffoldInput) (*mcp.CallToolResult, scaffoldOutput, error) {
		ws, err := open(ctx)
		if err != nil {
			return nil, scaffoldOutput{}, err
		}
		if ws.Close != nil {
			defer ws.Close()
		}
		out, err := r.scaffold(ctx, ws, in)
		if err != nil {
			return nil, out, errors.New(clip(ws.Gate.Mask(err.Error())))
		}
		return nil, out, nil
	})
}

func (r *reader) scaffold(ctx context.Context, ws *Workspace, in scaffoldInput) (scaffoldOutput, error) {
	s, err := r.scaffolder(ws, in.WorkingDir)
	if err != nil {
		return scaffoldOutput{}, err
	}
	dir, err := scaffold.ResolveOutput(ws.Root, s.WorkingDir, in.OutputFolder)
	if err != nil {
		return scaffoldOutput{}, err
	}
	result, err := s.Scaffold(ctx, scaffold.Request{
		Source:    in.Source,
		Template:  in.Template,
		OutputDir: dir,
		Values:    in.Values,
		Vars:      in.Vars,
		VarFiles:  in.VarFiles,
	})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return scaffoldOutput{}, err
	}
	names := result.Names()
	out := scaffoldOutput{
		OutputFolder: dir,
		Kind:         string(result.Kind),
		Todo:         result.Todo,
		Degraded:     degradedNotes(ws),
		Files:        append([]string{}, names[:countFitting(names, pageBytes/2)]...),
		FileCount:    len(names),
	}
	if ws.Propose == nil {
		return out, result.Write(ws.Root, dir)
	}
	files := map[string]repository.File{}
	for name, f := range result.Files {
		files[filepath.Join(dir, name)] = f
	}
	out.Patch, err = ws.Propose(ctx, files)
	if maskedText(ws, out.Patch) != out.Patch {
		return scaffoldOutput{}, errors.New("the patch would show a known secret: take it out of the source, the template and the values")
	}
	return out, err
}
