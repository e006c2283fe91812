package required

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// LockFile is the name of a dependency lock file.
const LockFile = ".terraform.lock.hcl"

const builtIn = "terraform.io/builtin/terraform"

var (
	codeFile = regexp.MustCompile(`^[^.].*\.(tf|tofu)(\.json)?$`)
	// sourceAddress has no room for a step out of a directory, so a source can be part of a path.
	sourceAddress   = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*(:\d+)?/)?[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9-]*$`)
	exactVersion    = regexp.MustCompile(`^\d[\w.+-]*$`)
	defaultRegistry = regexp.MustCompile(`^registry\.(opentofu\.org|terraform\.io)/`)
)

// module is what the files of one directory say of providers.
type module struct {
	// named holds the providers by local name. One that is only used has no source.
	named  map[string]run.Provider
	locked map[string]run.Provider
	// calls are the relative paths of the local modules that it calls.
	calls []string
}

func newModule() *module {
	return &module{named: map[string]run.Provider{}, locked: map[string]run.Provider{}}
}

// add takes in more files of the same directory.
func (m *module) add(other *module) {
	for name, p := range other.named {
		m.name(name, p)
	}
	maps.Copy(m.locked, other.locked)
	m.calls = append(m.calls, other.calls...)
}

func (m *module) name(name string, p run.Provider) {
	known := m.named[name]
	m.named[name] = run.Provider{Source: cmp.Or(p.Source, known.Source), Constraint: cmp.Or(p.Constraint, known.Constraint)}
}

// constrain adds the module's providers to constraints, which are by source.
func (m *module) constrain(constraints map[string][]string) {
	for name, p := range m.named {
		source := cmp.Or(p.Source, "hashicorp/"+name)
		if source == "hashicorp/terraform" {
			source = builtIn
		}
		if sourceAddress.MatchString(source) {
			constraints[source] = append(constraints[source], p.Constraint)
		}
	}
}

func joinConstraints(constraints []string) string {
	slices.Sort(constraints)
	return strings.TrimPrefix(strings.Join(slices.Compact(constraints), ", "), ", ")
}

var (
	typeAndName  = []string{"type", "name"}
	moduleSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"},
		{Type: "provider", LabelNames: []string{"name"}},
		{Type: "module", LabelNames: []string{"name"}},
		{Type: "resource", LabelNames: typeAndName},
		{Type: "data", LabelNames: typeAndName},
		{Type: "ephemeral", LabelNames: typeAndName},
	}}
)

// read takes in one file. Only a syntax error is an error: OpenTofu judges the rest.
func (m *module) read(path string, src []byte) error {
	file, diags := terragrunt.Parse(path, src)
	if diags != nil {
		return diags
	}
	content, _, _ := file.Body.PartialContent(moduleSchema)
	for _, block := range content.Blocks {
		switch {
		case strings.HasSuffix(path, LockFile) && block.Type == "provider":
			m.readLock(block)
		case block.Type == "terraform":
			m.readRequirements(block.Body)
		case block.Type == "provider":
			m.name(block.Labels[0], run.Provider{Constraint: text(attribute(block.Body, "version"))})
		case block.Type == "module":
			if source := text(attribute(block.Body, "source")); strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") {
				m.calls = append(m.calls, source)
			}
		default:
			name, _, _ := strings.Cut(block.Labels[0], "_")
			if chosen := attribute(block.Body, "provider"); chosen != nil {
				if reference, diags := hcl.AbsTraversalForExpr(chosen); !diags.HasErrors() {
					name = reference.RootName()
				}
			}
			m.name(name, run.Provider{})
		}
	}
	return nil
}

func (m *module) readRequirements(settings hcl.Body) {
	content, _, _ := settings.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "required_providers"}}})
	for _, block := range content.Blocks {
		entries, _ := block.Body.JustAttributes()
		for name, entry := range entries {
			// The old form is only a constraint. The new one does not evaluate whole, because of configuration_aliases.
			p := run.Provider{Constraint: text(entry.Expr)}
			pairs, _ := hcl.ExprMap(entry.Expr)
			for _, pair := range pairs {
				switch text(pair.Key) {
				case "source":
					p.Source = normalize(text(pair.Value))
				case "version":
					p.Constraint = text(pair.Value)
				}
			}
			m.name(name, p)
		}
	}
}

func normalize(source string) string {
	if source = defaultRegistry.ReplaceAllString(strings.ToLower(source), ""); source != "" && !strings.Contains(source, "/") {
		return "hashicorp/" + source
	}
	return source
}

func attribute(body hcl.Body, name string) hcl.Expression {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if found := content.Attributes[name]; found != nil {
		return found.Expr
	}
	return nil
}

// text is "" unless the expression is a literal string or a bare key.
func text(expr hcl.Expression) string {
	if !isLiteral(expr) {
		return ""
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return ""
	}
	return value.AsString()
}

// isLiteral keeps out of expressions that can loop. One from JSON is not evaluated without a context.
func isLiteral(expr hcl.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.TemplateExpr:
		return expr.IsStringLiteral()
	case *hclsyntax.ObjectConsKeyExpr:
		return hcl.ExprAsKeyword(expr) != "" || isLiteral(expr.Wrapped)
	case hclsyntax.Expression, nil:
		return false
	}
	return true
}
