package module

import (
	"fmt"
	"path"
	"regexp"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

const (
	nullInputsFile = ".terragrunt-null-vars.auto.tfvars.json"
	// maxVariableBytes is what Linux allows one environment variable, less its "TF_VAR_" and "=".
	maxVariableBytes = 128<<10 - 9
)

// InputVariables turns inputs into the values of TF_VAR_ variables, by name. It leaves out those that are null.
func InputVariables(inputs map[string]cty.Value) (map[string]string, error) {
	variables := map[string]string{}
	for name, value := range inputs {
		if !value.IsNull() {
			text, err := encodeInput(value)
			if err != nil {
				return nil, fmt.Errorf("encode the input %q: %w", name, err)
			}
			variables[name] = text
		}
		if size := len(name) + len(variables[name]); size > maxVariableBytes {
			return nil, fmt.Errorf("the input %q has %d bytes and a variable can carry %d; "+
				"have the module read it from a file", name, size, maxVariableBytes)
		}
	}
	return variables, nil
}

var templateStart = regexp.MustCompile(`([$%])\{`)

func encodeInput(value cty.Value) (string, error) {
	if value.Type() == cty.String {
		return value.AsString(), nil
	}
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	// OpenTofu reads such a value as HCL, where "${" and "%{" would start a template.
	return templateStart.ReplaceAllString(string(encoded), "$1$1{"), err
}

// generateNullInputs puts the null inputs in a file, since an environment variable cannot say null.
func (m *Module) generateNullInputs(inputs map[string]cty.Value) error {
	nulls := map[string]cty.Value{}
	for name, value := range inputs {
		if value.IsNull() {
			nulls[name] = cty.NullVal(cty.String)
		}
	}
	if len(nulls) == 0 {
		return nil
	}
	content, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(nulls)}.MarshalJSON()
	m.Files[path.Join(m.subdir, nullInputsFile)] = Generated(content)
	return err
}
