package modulecheck

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// parseGenerated tells no mistake in a text that is partly unknown, since the stand-ins may be its cause.
func parseGenerated(block *terragrunt.GeneratedText) (*hcl.File, hcl.Diagnostics) {
	contents := block.Contents
	if contents == "" && strings.HasSuffix(block.Path, ".json") {
		contents = "{}" // This is the backend's file, whose text does not matter.
	}
	parsed, diags := terragrunt.Parse(block.Path, []byte(contents))
	if block.Partial {
		return parsed, nil
	}
	return parsed, moveMistakes(diags[:min(len(diags), 1)], block)
}

// moveMistakes puts the mistakes in a generated text at its block, where they can be corrected.
func moveMistakes(mistakes hcl.Diagnostics, block *terragrunt.GeneratedText) hcl.Diagnostics {
	for _, d := range mistakes {
		if d.Subject != nil && *d.Subject != block.Origin {
			d.Detail = fmt.Sprintf("In line %d of the generated %s: %s", d.Subject.Start.Line, block.Path, d.Detail)
		}
		d.Subject = &block.Origin
	}
	return mistakes
}

// placedAt moves all that a generated text declares to its block.
func (d *declarations) placedAt(block *terragrunt.GeneratedText) *declarations {
	if block.Partial && (d.incomplete || d.hasUnknownName()) {
		return declaredIn(nil, nil)
	}
	d.mistakes = moveMistakes(d.mistakes, block)
	for i := range d.headers {
		d.headers[i].at = block.Origin
	}
	for name, v := range d.variables {
		v.at = block.Origin
		d.variables[name] = v
	}
	for name, call := range d.calls {
		call.Range = block.Origin
		for argument := range call.Arguments {
			call.Arguments[argument] = block.Origin
		}
		if strings.Contains(call.Source, terragrunt.UnknownText) {
			call.Source = ""
		}
		d.calls[name] = call
	}
	return d
}
