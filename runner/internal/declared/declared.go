// Package declared reads from a module's files what a run must know before there is a plan.
// Files that do not parse are OpenTofu's to report.
package declared

import (
	"bytes"
	"iter"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

var (
	codeFile     = regexp.MustCompile(`^[^.].*\.(tf|tofu)(\.json)?$`)
	overrideFile = regexp.MustCompile(`(^|[_/])override\.(tf|tofu)(\.json)?$`)
)

// IsCode reports whether OpenTofu would load a file of this name as part of a module.
func IsCode(name string) bool { return codeFile.MatchString(filepath.Base(name)) }

// IsOverride reports whether such a file can replace what others declare.
func IsOverride(name string) bool { return overrideFile.MatchString(name) }

// codeFiles yields the path and content of each file of the module in dir.
func codeFiles(dir string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !IsCode(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			if src, err := os.ReadFile(path); err == nil && !yield(path, src) {
				return
			}
		}
	}
}

func blocksIn(body hcl.Body, kind string, labels ...string) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind, LabelNames: labels}}})
	return content.Blocks
}

func topBlocks(path string, src []byte, kind string, labels ...string) hcl.Blocks {
	file, _ := terragrunt.Parse(path, src)
	if file == nil {
		return nil
	}
	return blocksIn(file.Body, kind, labels...)
}

// Secret is a variable that is sensitive or ephemeral.
type Secret struct {
	Ephemeral bool
	// Defaults has more than one value if an override file replaces it.
	Defaults []cty.Value
}

var secretMark = regexp.MustCompile(`sensitive|ephemeral`)

// Secrets returns such variables of the module in dir, by name.
func Secrets(dir string) map[string]Secret {
	secrets, defaults := map[string]Secret{}, map[string][]cty.Value{}
	schema := &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "sensitive"}, {Name: "ephemeral"}, {Name: "default"}}}
	for path, src := range codeFiles(dir) {
		if !secretMark.Match(src) {
			continue
		}
		for _, block := range topBlocks(path, src, "variable", "name") {
			name := block.Labels[0]
			content, _, _ := block.Body.PartialContent(schema)
			defaults[name] = append(defaults[name], constant(content.Attributes["default"]))
			ephemeral := isTrue(content.Attributes["ephemeral"])
			if ephemeral || isTrue(content.Attributes["sensitive"]) {
				secrets[name] = Secret{Ephemeral: ephemeral || secrets[name].Ephemeral}
			}
		}
	}
	for name, secret := range secrets {
		secret.Defaults = defaults[name]
		secrets[name] = secret
	}
	return secrets
}

func isTrue(attr *hcl.Attribute) bool {
	value, err := convert.Convert(constant(attr), cty.Bool)
	return err == nil && value.RawEquals(cty.True)
}

// Backend is what a module says of where its state is.
type Backend struct {
	Declared bool
	// Variable means that it takes a setting from a variable or a local.
	Variable bool
	// Overridden means that an override file declares it, which outranks a generated one.
	Overridden bool
}

// BackendOf reads the module in dir.
func BackendOf(dir string) Backend {
	var backend Backend
	for path, src := range codeFiles(dir) {
		if !bytes.Contains(src, []byte("backend")) && !bytes.Contains(src, []byte("cloud")) {
			continue
		}
		for _, settings := range topBlocks(path, src, "terraform") {
			for _, block := range append(blocksIn(settings.Body, "backend", "type"), blocksIn(settings.Body, "cloud")...) {
				backend.Declared = true
				backend.Overridden = backend.Overridden || IsOverride(path)
				attributes, _ := block.Body.JustAttributes()
				for _, attr := range attributes {
					backend.Variable = backend.Variable || len(attr.Expr.Variables()) > 0
				}
			}
		}
	}
	return backend
}
