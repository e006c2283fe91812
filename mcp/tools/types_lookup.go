package tools

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/providers"
)

const (
	listBarrelsDescription = "List the barrels: the groups of resource types, one for each service, and \"data\" for data sources. " +
		"They come from the TerraDart packages in use, or from the providers that the units require."
	listResourcesDescription     = "List the resource types of one barrel, or of all."
	getResourceSchemaDescription = "Show how to write one resource type: its Dart constructor, or an HCL skeleton with types and descriptions. " +
		"An unknown name gets suggestions."
	getQuickstartDescription = "Get a small, whole Google Cloud example: a TerraDart Stack for the version in use, or an HCL module. " +
		"An unknown scenario lists those there are."
)

type listBarrelsInput struct {
	dialectRequest
	pageRequest
}

type listBarrelsOutput struct {
	Barrels []listedBarrel `json:"barrels"`
	catalogInfo
	pageInfo
}

type listedBarrel struct {
	Name          string `json:"name"`
	ResourceCount int    `json:"resource_count"`
}

func (t *typeTools) listBarrels(ctx context.Context, ws *Workspace, in listBarrelsInput) (out listBarrelsOutput, err error) {
	catalog, info, err := t.catalog(ctx, ws, in.dialectRequest)
	if err != nil {
		return out, err
	}
	for _, b := range providers.Barrels(catalog) {
		out.Barrels = append(out.Barrels, listedBarrel{b.Name, b.Count})
	}
	out.catalogInfo = info
	out.Barrels, out.pageInfo, err = paginate(out.Barrels, in.pageRequest)
	return out, err
}

type listResourcesInput struct {
	Barrel string `json:"barrel,omitempty" jsonschema:"A name from list_barrels. Defaults to all."`
	dialectRequest
	pageRequest
}

type listResourcesOutput struct {
	Resources []listedResource `json:"resources"`
	catalogInfo
	pageInfo
}

type listedResource struct {
	Name    string `json:"name" jsonschema:"The Terraform type."`
	Barrel  string `json:"barrel"`
	Summary string `json:"summary"`
	Kind    string `json:"kind" jsonschema:"resource or dataSource."`
}

func (t *typeTools) listResources(ctx context.Context, ws *Workspace, in listResourcesInput) (out listResourcesOutput, err error) {
	catalog, info, err := t.catalog(ctx, ws, in.dialectRequest)
	if err != nil {
		return out, err
	}
	for _, e := range catalog.Entries() {
		if in.Barrel == "" || e.Barrel == in.Barrel {
			out.Resources = append(out.Resources, listedResource{e.Type, e.Barrel, clipTo(e.Summary, 500), string(e.Kind)})
		}
	}
	out.catalogInfo = info
	out.Resources, out.pageInfo, err = paginate(out.Resources, in.pageRequest)
	return out, err
}

type getResourceSchemaInput struct {
	Name  string `json:"name" jsonschema:"A Terraform type such as google_pubsub_topic, data.TYPE for a data source, or a Dart class."`
	Block string `json:"block,omitempty" jsonschema:"In HCL, the dotted path of one nested block, for a type that is too large to show whole."`
	dialectRequest
}

type getResourceSchemaOutput struct {
	Found bool `json:"found"`
	*ResourceSchema
	Suggestions []string `json:"suggestions,omitzero" jsonschema:"If it was not found, the closest types."`
	catalogInfo
}

// ResourceSchema is the part of get_resource_schema's result that a hit has.
type ResourceSchema struct {
	ConstructorSignature string   `json:"constructor_signature" jsonschema:"The Dart constructor, or the HCL skeleton."`
	NestedTypes          []string `json:"nested_types" jsonschema:"The helper classes and enums, or the paths of the nested blocks."`
	SensitiveFields      []string `json:"sensitive_fields"`
	DocComment           string   `json:"doc_comment"`
}

func (t *typeTools) getResourceSchema(ctx context.Context, ws *Workspace, in getResourceSchemaInput) (out getResourceSchemaOutput, err error) {
	catalog, info, err := t.catalog(ctx, ws, in.dialectRequest)
	if err != nil {
		return out, err
	}
	name := strings.TrimSpace(in.Name)
	entry, found := providers.Find(catalog, name)
	out.Found = found
	out.catalogInfo = info
	if !found {
		out.Suggestions = providers.Suggest(catalog, name)
		return out, nil
	}
	var d providers.Description
	schemas, inHCL := catalog.(*providers.Providers)
	switch {
	case in.Block == "":
		d, err = catalog.Describe(entry)
	case inHCL:
		d, err = schemas.DescribeBlock(entry, in.Block)
	default:
		err = errors.New(`block is for the dialect "hcl"; leave it out`)
	}
	out.ResourceSchema = &ResourceSchema{
		ConstructorSignature: d.Signature,
		NestedTypes:          append([]string{}, d.NestedTypes...),
		SensitiveFields:      append([]string{}, d.SensitiveFields...),
		DocComment:           d.DocComment,
	}
	return out, err
}

type getQuickstartInput struct {
	Scenario string `json:"scenario" jsonschema:"One of cloud-run-webhook, data-pipeline, lb-stack and firestore-seeded-data."`
	dialectRequest
}

type getQuickstartOutput struct {
	Found       bool     `json:"found"`
	DartCode    string   `json:"dart_code,omitempty"`
	HCLCode     string   `json:"hcl_code,omitempty"`
	Description string   `json:"description,omitempty"`
	GCSRefs     []string `json:"gcs_refs,omitzero" jsonschema:"Links to further examples."`
	Available   []string `json:"available,omitzero" jsonschema:"If it was not found, the scenarios."`
	NextStep    string   `json:"next_step,omitempty"`
	catalogInfo
}

// getQuickstart reads no provider's schema: the modules are the same for every estate.
func (t *typeTools) getQuickstart(ctx context.Context, ws *Workspace, in getQuickstartInput) (out getQuickstartOutput, err error) {
	all := providers.Quickstarts()
	i := slices.IndexFunc(all, func(q providers.Quickstart) bool { return q.Scenario == strings.TrimSpace(in.Scenario) })
	if i < 0 {
		for _, q := range all {
			out.Available = append(out.Available, q.Scenario)
		}
		return out, nil
	}
	dart, err := t.dartIfWanted(ctx, ws, in.dialectRequest)
	out.Found = true
	out.Description = all[i].Description
	out.GCSRefs = []string{}
	if dart != nil {
		out.catalogInfo = dartInfo(dart)
		out.DartCode, err = dart.Express(all[i])
		return out, err
	}
	out.Dialect = dialectHCL
	out.HCLCode = all[i].Module
	if in.Dialect == "" {
		out.NextStep = "This is HCL, since there are no TerraDart packages. For Dart, " + terraDartRemedy(ws) + "."
	}
	return out, err
}
