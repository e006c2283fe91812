// Package standin writes Dart packages that stand in for TerraDart's in tests, since the real
// ones are not at hand. They are made from facts: the names and types of a provider's wrappers.
package standin

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

// Form is a TerraDart release whose API is imitated.
type Form struct {
	Version string
	Minor   int
	sdk     string
}

// The forms.
var (
	V8    = Form{"0.8.0-dev", 8, "^3.6.0"}
	V28   = Form{"0.28.1", 28, "^3.6.0"}
	V32   = Form{"0.32.0", 32, "^3.10.0"}
	Forms = []Form{V8, V28, V32}
)

// Provider is the facts of one package.
type Provider struct {
	Name, Constraint string
	// Settings are the parameters of its provider class.
	Settings []string
	Entries  []Entry
}

// Entry is the facts of one wrapper.
type Entry struct {
	Type, Kind, Class, Barrel, File string
	Params                          []Param
	Getters                         []Param
	Sensitive                       []string `json:"sensitive_fields"`
	Nested                          []Nested `json:"nested_types"`
}

// Param is a parameter or a getter. TF is its Terraform key, and Shape says how it is encoded.
type Param struct {
	Name, Type, TF, Shape           string
	Required, Positional, Inherited bool
	HasDefault                      bool `json:"has_default"`
}

// Nested is an enum or a helper class.
type Nested struct {
	Name, Kind, Extends string
	Members             map[string]string
	Params              []Param
	BlockKey            string `json:"block_key"`
	Regular             bool
}

// Google reads a file of facts about terradart_google.
func Google(path string) (Provider, error) {
	google := Provider{Name: "google", Constraint: "~> 7.0", Settings: []string{"project", "region", "zone"}}
	content, err := os.ReadFile(path)
	if err != nil {
		return google, err
	}
	return google, json.Unmarshal(content, &google)
}

//go:embed core.dart.tmpl
var coreSource string

var coreTemplate = template.Must(template.New("core").Parse(coreSource))

// Write puts terradart_core and a package for each provider into dir. It does not format them.
func Write(dir string, form Form, providers ...Provider) error {
	var core strings.Builder
	if err := coreTemplate.Execute(&core, form); err != nil {
		return err
	}
	files := map[string]string{
		"terradart_core/pubspec.yaml":            form.pubspec("terradart_core"),
		"terradart_core/lib/terradart_core.dart": "export 'src/core.dart';\n",
		"terradart_core/lib/src/core.dart":       core.String(),
	}
	for _, provider := range providers {
		name := "terradart_" + provider.Name
		files[name+"/pubspec.yaml"] = form.pubspec(name) + "dependencies:\n  terradart_core: ^" + form.Version + "\n"
		for path, content := range form.library(provider) {
			files[name+"/lib/"+path] = content
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (f Form) pubspec(name string) string {
	return fmt.Sprintf("name: %s\nversion: %s\nenvironment:\n  sdk: %s\n", name, f.Version, f.sdk)
}

const importCore = "import 'package:terradart_core/terradart_core.dart';\n"

// library returns the files under a provider's lib/.
func (f Form) library(provider Provider) map[string]string {
	umbrella := "terradart_" + provider.Name + ".dart"
	files := map[string]string{
		umbrella:            "export 'provider.dart';\n",
		"provider.dart":     "export 'src/provider.dart';\n",
		"src/provider.dart": f.providerSource(provider),
		"src/_provider_meta.dart": fmt.Sprintf("const String kProviderSource = 'hashicorp/%s';\nconst String kProviderVersionConstraint = '%s';\n",
			provider.Name, provider.Constraint),
	}
	w := wrapperWriter{Form: f, nested: map[string]Nested{}, files: map[string]string{}}
	for _, entry := range provider.Entries {
		w.files[entry.Class] = entry.File
		for _, nested := range entry.Nested {
			w.nested[nested.Name], w.files[nested.Name] = nested, entry.File
		}
	}
	for _, entry := range provider.Entries {
		path, barrel := strings.TrimPrefix(entry.File, "lib/"), entry.Barrel+".dart"
		if entry.Kind == "data" && f != V8 {
			entry.Class = "Data" + entry.Class
		}
		shown := []string{entry.Class}
		for _, nested := range entry.Nested {
			shown = append(shown, nested.Name)
		}
		if files[barrel] == "" {
			files[umbrella] += "export '" + barrel + "';\n"
		}
		files[barrel] += fmt.Sprintf("export '%s' show %s;\n", path, strings.Join(shown, ", "))
		files[path] = w.source("package:terradart_"+provider.Name+"/", entry)
	}
	return files
}

func (f Form) providerSource(provider Provider) string {
	var params, fields, entries string
	for _, name := range provider.Settings {
		params += "this." + name + ", "
		fields += "final String? " + name + ";\n"
		entries += fmt.Sprintf("if (%s != null) '%[1]s': %[1]s,", name)
	}
	source := fmt.Sprintf(importCore+`import '_provider_meta.dart';

final class %sProvider implements StackProvider {
  const %[1]sProvider({%sthis.alias});
  %s
  @override final String? alias;
  @override String get providerName => '%s';
  @override String get source => kProviderSource;
  @override String get versionConstraint => kProviderVersionConstraint;
  @override Map<String, Object?> get configArgs => {%s};
}
`, upperFirst(provider.Name), params, fields, provider.Name, entries)
	if f == V32 && provider.Name == "google" {
		source += "\nextension type IamPrincipal._(TfArg<String> _) implements TfArg<String> { IamPrincipal.arg(TfArg<String> arg) : this._(arg); }\n"
	}
	return source
}

func upperFirst(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
