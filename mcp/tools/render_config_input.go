package tools

import (
	"encoding/json"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

const (
	maxQuotedBytes     = 240
	maxOverriddenBytes = 1000
)

// inputOrigin is one input, with the places that it comes from.
type inputOrigin struct {
	Value     any          `json:"value" jsonschema:"The final value."`
	From      []inputPlace `json:"from" jsonschema:"From the input back to where its value is written. Files are relative to the server root."`
	Overrides []inputPlace `json:"overrides,omitempty"`
}

// inputPlace serves for both lists, which keeps the schema short.
type inputPlace struct {
	Name  string `json:"name,omitempty"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Text  string `json:"text,omitempty"`
	Note  string `json:"note,omitempty"`
	Value *any   `json:"value,omitempty" jsonschema:"Only in overrides."`
}

// inputDescriber words a provenance for one caller.
type inputDescriber struct {
	root string
	show func(string) string
	// masks means that show hides secrets, so that quoted lines must too.
	masks bool
}

func (d inputDescriber) describe(config *terragrunt.Config, in renderConfigInput) (*inputOrigin, pageInfo, error) {
	var info pageInfo
	found, err := config.Provenance(in.Input)
	if err != nil {
		return nil, info, err
	}
	if found.Incomplete {
		info.Truncated = "the input comes from more places than are listed: format=full with render_metadata shows every local"
	}
	origin := &inputOrigin{Value: jsonValue(found.Value, d.show), From: []inputPlace{}}
	if in.Limit == 0 && leaveOutLarge(&info, "the value", origin.Value) {
		origin.Value = nil
	}
	for _, source := range found.Sources {
		origin.From = append(origin.From, d.place(source))
	}
	for _, override := range found.Overrides {
		origin.Overrides = append(origin.Overrides, d.override(override))
	}
	return origin, info, nil
}

func (d inputDescriber) place(p terragrunt.Place) inputPlace {
	text := p.Text
	if d.masks {
		text = p.Redacted
	}
	place := inputPlace{Name: d.quote(p.Name), Line: p.Line, Text: d.quote(text), Note: p.Note}
	if p.File != "" {
		place.File = d.show(estate.Relative(d.root, p.File))
	}
	if p.Unit != "" {
		place.Note = fmt.Sprintf("an output of unit %s; %s", d.show(estate.Relative(d.root, p.Unit)), p.Note)
	}
	return place
}

func (d inputDescriber) override(o terragrunt.Override) inputPlace {
	place := d.place(o.Place)
	place.Note = "replaced through " + o.By
	if o.Merged {
		place.Note = "merged through " + o.By
	}
	if d.masks {
		o.Value = o.RedactedValue
	}
	value := jsonValue(o.Value, d.show)
	if encoded, _ := json.Marshal(value); len(encoded) > maxOverriddenBytes {
		place.Note += fmt.Sprintf("; its value of %d bytes is left out", len(encoded))
	} else {
		place.Value = &value
	}
	return place
}

func (d inputDescriber) quote(text string) string {
	return clipTo(d.show(text), maxQuotedBytes)
}
