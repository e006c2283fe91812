package terragrunt

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

func errorAt(at hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, args...), Subject: &at}}
}

// startOf is where an error points that concerns a whole file.
func startOf(path string) hcl.Range {
	return hcl.Range{Filename: path, Start: hcl.InitialPos, End: hcl.InitialPos}
}

// Parse reads HCL, or JSON if the path says so, within the limits of a configuration
// file. The result's Bytes are without a byte order mark.
func Parse(path string, src []byte) (*hcl.File, hcl.Diagnostics) {
	src = withoutBOM(src)
	if diags := checkSymbols(src, path); diags != nil {
		return nil, diags
	}
	parse := parseNative
	if filepath.Ext(path) == ".json" {
		parse = parseJSON
	}
	parsed, diags := parse(src, path)
	if diags.HasErrors() {
		return nil, diags
	}
	return parsed, nil
}

func parseNative(src []byte, path string) (*hcl.File, hcl.Diagnostics) {
	if diags := checkNativeNesting(src, path); diags != nil {
		return nil, diags
	}
	parsed, diags := hclsyntax.ParseConfig(src, path, hcl.InitialPos)
	return parsed, explainSpacing(src, path, diags)
}

func parseJSON(src []byte, path string) (*hcl.File, hcl.Diagnostics) {
	if diags := checkJSONNesting(src, path); diags != nil {
		return nil, diags
	}
	return hcljson.Parse(src, path)
}

// parseBody parses a file whose expressions will be evaluated under a meter.
func parseBody(path string, src []byte) (hcl.Body, hcl.Diagnostics) {
	parsed, diags := Parse(path, src)
	if diags != nil {
		return nil, diags
	}
	if native, ok := parsed.Body.(*hclsyntax.Body); ok {
		meter.InstrumentBody(native)
	}
	return parsed.Body, nil
}

var paddedHeredoc = regexp.MustCompile(`^<<-?[\w-]+[ \t]+\r?\n`)

// explainSpacing names the causes that cannot be seen in an editor.
func explainSpacing(src []byte, path string, diags hcl.Diagnostics) hcl.Diagnostics {
	// HCL would take all that follows the first comment for part of it.
	lines := bytes.TrimSpace(src)
	if bytes.Contains(lines, []byte("\r")) && !bytes.Contains(lines, []byte("\n")) {
		return errorAt(startOf(path), "Invalid line ends", "The lines end in CR alone. Save the file with LF or CRLF.")
	}
	if len(diags) > 0 && diags[0].Subject != nil && paddedHeredoc.Match(src[diags[0].Subject.Start.Byte:]) {
		return errorAt(*diags[0].Subject, "Space after a heredoc's marker", "The line must end right after the marker. Remove the spaces.")
	}
	return diags
}
