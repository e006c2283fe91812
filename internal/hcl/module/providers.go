package module

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Provider is a provider that a module requires, configures or only uses.
type Provider struct {
	// Name is the module's local name for it.
	Name string
	// Source and Constraint are as they are written, or "". Of each, the last one given counts.
	// OpenTofu would join the constraint of a provider block to that of required_providers, and
	// would drop a source that an override's entry leaves out.
	Source, Constraint string
}

// Providers returns the providers in the order in which they first appear.
func (files Files) Providers() []Provider {
	var providers declarations[Provider]
	for _, file := range files {
		blocks, _ := topBlocks(file, "terraform", "provider", "resource", "data", "ephemeral")
		for _, block := range blocks {
			for _, later := range providersIn(block) {
				provider := providers.named(later.Name)
				provider.Name = later.Name
				provider.Source = cmp.Or(later.Source, provider.Source)
				provider.Constraint = cmp.Or(later.Constraint, provider.Constraint)
			}
		}
	}
	return providers.list
}

func providersIn(block *hcl.Block) []Provider {
	switch block.Type {
	case "terraform":
		return requiredProviders(block)
	case "provider":
		return []Provider{{Name: block.Labels[0], Constraint: literalText(argument(block, "version"))}}
	default:
		return []Provider{{Name: providerOf(block)}}
	}
}

func requiredProviders(settings *hcl.Block) []Provider {
	var providers []Provider
	for _, block := range nestedBlocks(settings, hcl.BlockHeaderSchema{Type: "required_providers"}) {
		entries, _ := block.Body.JustAttributes()
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			providers = append(providers, requiredProvider(entries[name]))
		}
	}
	return providers
}

func requiredProvider(entry *hcl.Attribute) Provider {
	// The old form of an entry is only a constraint.
	provider := Provider{Name: entry.Name, Constraint: literalText(entry.Expr)}
	// The new form does not evaluate as a whole, because configuration_aliases holds references.
	pairs, _ := hcl.ExprMap(entry.Expr)
	for _, pair := range pairs {
		switch literalText(pair.Key) {
		case "source":
			provider.Source = literalText(pair.Value)
		case "version":
			provider.Constraint = literalText(pair.Value)
		}
	}
	return provider
}

// providerOf returns the local name of the provider of a resource, a data source or an ephemeral resource.
func providerOf(resource *hcl.Block) string {
	if chosen := argument(resource, "provider"); chosen != nil {
		if reference, diags := hcl.AbsTraversalForExpr(chosen); !diags.HasErrors() {
			return reference.RootName()
		}
	}
	return ImpliedProvider(resource.Labels[0])
}

// ImpliedProvider returns the local name of the provider that a resource of this type uses unless it names another.
func ImpliedProvider(resourceType string) string {
	name, _, _ := strings.Cut(resourceType, "_")
	return name
}
