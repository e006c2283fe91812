package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/providers"
	"github.com/mcpenv/mcpenv/internal/providers/origin"
	"github.com/mcpenv/mcpenv/internal/terradart"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

const (
	dialectDart = "dart"
	dialectHCL  = "hcl"
)

// typeTools implements the tools that answer from a catalog of resource types.
type typeTools struct {
	reader    *reader
	dart      origin.TerraDart
	providers origin.Providers
}

func addTypeTools(s *mcp.Server, open Opener, r *reader) {
	t := &typeTools{reader: r}
	addTypeTool(s, open, "list_barrels", "List groups of resource types", listBarrelsDescription, t.listBarrels)
	addTypeTool(s, open, "list_resources", "List resource types", listResourcesDescription, t.listResources)
	addTypeTool(s, open, "get_resource_schema", "Describe a resource type", getResourceSchemaDescription, t.getResourceSchema)
	addTypeTool(s, open, "get_quickstart", "Get a starting point", getQuickstartDescription, t.getQuickstart)
	addTypeTool(s, open, "check_coverage", "Compare a plan or state with the catalog", checkCoverageDescription, t.checkCoverage)
	addTypeTool(s, open, "migrate_module", "Translate a module to TerraDart", migrateModuleDescription, t.migrateModule)
}

// addTypeTool requires no field of the result, since a miss or bad input is a result of another shape.
func addTypeTool[In, Out any](s *mcp.Server, open Opener, name, title, description string, handle func(context.Context, *Workspace, In) (Out, error)) {
	shape, err := jsonschema.For[Out](nil)
	if err != nil {
		panic(err)
	}
	shape.Required = nil
	tool := readingTool(name, title, description)
	tool.OutputSchema = shape
	addAsking(s, open, tool, explaining(handle))
}

// dialectRequest is embedded in the arguments of a tool that has both sources.
type dialectRequest struct {
	Dialect string `json:"dialect,omitempty" jsonschema:"dart answers from the TerraDart packages, and hcl from the providers that the units require. Defaults to dart if there are such packages."`
}

// catalogInfo is embedded in the result of such a tool.
type catalogInfo struct {
	Dialect  string   `json:"dialect,omitempty"`
	From     []string `json:"from,omitempty" jsonschema:"The packages or providers that answered, with their versions."`
	Degraded []string `json:"degraded,omitempty" jsonschema:"Where the answer is incomplete, and what would complete it."`
}

func (t *typeTools) catalog(ctx context.Context, ws *Workspace, in dialectRequest) (providers.Catalog, catalogInfo, error) {
	dart, err := t.dartIfWanted(ctx, ws, in)
	switch {
	case err != nil:
		return nil, catalogInfo{}, err
	case dart != nil:
		return dart, dartInfo(dart), nil
	}
	ev := terragrunt.NewEvaluator(t.reader.surveyOptions(ws, "validate"))
	schemas, names, err := t.providers.Open(ctx, ev, ws.Root, ws.ReadSchemas)
	_, refused := errors.AsType[*capability.Refusal](err)
	noCatalog := refused || errors.Is(err, origin.ErrNoProviders)
	if noCatalog && in.Dialect == "" {
		err = fmt.Errorf("there is no catalog to answer from.\nFor plain HCL: %w\nFor TerraDart: %s", err, terraDartRemedy(ws))
	}
	return schemas, catalogInfo{Dialect: dialectHCL, From: names, Degraded: degradedNotes(ws)}, err
}

// dartIfWanted returns nil if the answer is to be in HCL.
func (t *typeTools) dartIfWanted(ctx context.Context, ws *Workspace, in dialectRequest) (*terradart.Catalog, error) {
	dialect, err := choice("dialect", in.Dialect, dialectDart, dialectHCL)
	if err != nil || dialect == dialectHCL {
		return nil, err
	}
	dart, err := t.dart.Open(ctx, ws.Gate, ws.Root, ws.TerraDart)
	switch {
	case !errors.Is(err, terradart.ErrNotFound):
		return dart, err
	case in.Dialect == "":
		return nil, nil //nolint:nilnil // HCL is the default then
	}
	return nil, errors.New("there are no TerraDart packages; " + terraDartRemedy(ws))
}

func dartInfo(dart *terradart.Catalog) catalogInfo {
	info := catalogInfo{Dialect: dialectDart, From: []string{"TerraDart " + dart.Version()}}
	if skipped := dart.Skipped(); len(skipped) > 0 {
		info.Degraded = []string{clip(fmt.Sprintf("%d files of the packages could not be read, so types may be missing; the first: %s", len(skipped), skipped[0]))}
	}
	return info
}

func terraDartRemedy(ws *Workspace) string {
	const sources = "a directory of its packages, a git source, or a package such as pub:terradart_google@0.28.0"
	if ws.TerraDart.Within != "" {
		return "set spec.catalog.terradart of the McpEnvironment to " + sources
	}
	return "run `dart pub get` in a project under the server root that depends on it, or start the server with --terradart and " + sources
}
