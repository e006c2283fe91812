package terragrunt

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// readKey holds all that a read's result depends on, within one evaluation.
type readKey struct {
	path   string
	values *values
}

type readResult struct {
	value cty.Value
	err   error
}

func (s *scope) readConfigFunc() function.Function {
	return function.New(&function.Spec{
		Params:   []function.Parameter{{Name: "path", Type: cty.String}},
		VarParam: &function.Parameter{Name: "default", Type: anyType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(anyType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if len(args) > 2 {
				return cty.NilVal, function.NewArgErrorf(2, "the function takes a path and at most one default")
			}
			path := ConfigFile(absolute(s.dir, args[0].AsString()))
			f, err := s.parse(path)
			switch {
			case errors.Is(err, fs.ErrNotExist) && len(args) == 2:
				return args[1], nil
			case errors.Is(err, fs.ErrNotExist):
				return cty.NilVal, fmt.Errorf("there is no file at %s", path)
			case err != nil:
				return cty.NilVal, err
			}
			s.filesRead[path] = true
			key := readKey{path: path, values: s.values}
			result, ok := s.reads[key]
			if !ok {
				result.value, result.err = s.readConfig(f)
				s.reads[key] = result
			}
			return result.value, result.err
		},
	})
}

func (s *scope) readConfig(f *file) (cty.Value, error) {
	leave, err := s.enter(f.path)
	if err != nil {
		return cty.NilVal, err
	}
	defer leave()
	var v cty.Value
	var diags hcl.Diagnostics
	switch filepath.Base(f.path) {
	case StackFile:
		return s.unsupported("read_terragrunt_config on a stack file", anyType)
	case valuesFile:
		reader := &configuration{evaluation: s.evaluation, dir: filepath.Dir(f.path)}
		v, diags = attributeValues(f, reader.newScope(f).hcl)
	default:
		var doc *document
		if doc, diags = s.evaluate(f, forReader, s.values); doc != nil {
			v = doc.value()
		}
	}
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return v, nil
}

func (s *scope) readTFVars(args []string) (string, error) {
	path := absolute(s.dir, args[0])
	f, err := s.parse(path)
	if err != nil {
		return "", err
	}
	s.filesRead[path] = true
	v, diags := attributeValues(f, nil)
	if diags.HasErrors() {
		return "", diags
	}
	text, err := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	return string(text), err
}
