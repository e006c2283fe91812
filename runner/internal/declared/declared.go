// Package declared reads from a module's files what a run must know before there is a plan.
// Files that do not parse are OpenTofu's to report.
package declared

import (
	"bytes"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// IsCode reports whether OpenTofu would load a file of this name as part of a module.
func IsCode(name string) bool { return module.IsCode(name) }

// IsOverride reports whether such a file can replace what others declare.
func IsOverride(name string) bool { return module.IsOverride(name) }

// codeFiles yields the path and content of each file of the module in dir. A run may use Terraform,
// so it also yields a .tf file that OpenTofu would pass over for a .tofu file.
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

// parse returns the file as a module of its own, which is empty if the file does not parse.
func parse(path string, src []byte) module.Files {
	file, _ := terragrunt.Parse(path, src)
	if file == nil {
		return nil
	}
	return module.Files{file}
}

// Secret is a variable that is sensitive or ephemeral.
type Secret struct {
	Ephemeral bool
	// Defaults has more than one value if an override file replaces it.
	Defaults []cty.Value
}

// Secrets returns such variables of the module in dir, by name. One file's word is enough
// to make a variable a secret, even if an override takes it back.
func Secrets(dir string) map[string]Secret {
	secrets := map[string]Secret{}
	defaults := map[string][]hcl.Expression{}
	read := func(path string, src []byte) {
		variables, _ := parse(path, src).Variables()
		for _, v := range variables {
			defaults[v.Name] = append(defaults[v.Name], v.Defaults...)
			ephemeral := isTrue(v.Ephemeral) || secrets[v.Name].Ephemeral
			if ephemeral || isTrue(v.Sensitive) {
				secrets[v.Name] = Secret{Ephemeral: ephemeral}
			}
		}
	}
	// Parsing is slow, so a file without the mark is parsed only if it may give a secret its default.
	unmarked := map[string][]byte{}
	for path, src := range codeFiles(dir) {
		if secretMark.Match(src) {
			read(path, src)
		} else {
			unmarked[path] = src
		}
	}
	for _, path := range slices.Sorted(maps.Keys(unmarked)) {
		if mentionsAny(unmarked[path], secrets) {
			read(path, unmarked[path])
		}
	}
	for name, secret := range secrets {
		for _, expr := range defaults[name] {
			secret.Defaults = append(secret.Defaults, constant(expr))
		}
		secrets[name] = secret
	}
	return secrets
}

var secretMark = regexp.MustCompile(`sensitive|ephemeral`)

// mentionsAny reports whether the text has one of the variables' names in it.
func mentionsAny(src []byte, variables map[string]Secret) bool {
	for name := range variables {
		if bytes.Contains(src, []byte(name)) {
			return true
		}
	}
	return false
}

func isTrue(expr hcl.Expression) bool {
	value, err := convert.Convert(constant(expr), cty.Bool)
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
		for _, block := range parse(path, src).Backends() {
			backend.Declared = true
			backend.Overridden = backend.Overridden || IsOverride(path)
			backend.Variable = backend.Variable || block.UsesReferences()
		}
	}
	return backend
}
