package boilerplate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type variable struct {
	Name, Type, Description, Reference string
	Default                            any
	Options                            []string
	Validations                        validations
}

// resolveVariables returns the data of the template's files.
func (r *renderer) resolveVariables(declared []variable) (map[string]any, error) {
	pending, err := r.unresolvedValues(declared)
	if err != nil {
		return nil, err
	}
	byName := map[string]variable{}
	for _, v := range declared {
		byName[v.Name] = v
	}
	data := map[string]any{}
	maps.Copy(data, r.Data)
	// Values may refer to one another in any order, so each pass resolves those that it can.
	for len(pending) > 0 {
		var failures []error
		names := slices.Sorted(maps.Keys(pending))
		for _, name := range names {
			value, err := r.resolve(pending[name], byName[name], data)
			if err != nil {
				failures = append(failures, fmt.Errorf("variable %s: %w", name, err))
				continue
			}
			data[name] = value
			delete(pending, name)
		}
		if len(failures) == len(names) {
			return nil, errors.Join(failures...)
		}
	}
	return data, nil
}

// unresolvedValues returns what the caller or the declaration gives each variable that Data does not fix.
func (r *renderer) unresolvedValues(declared []variable) (map[string]any, error) {
	values := map[string]any{}
	maps.Copy(values, r.Vars)
	var missing []string
	for _, v := range declared {
		_, given := r.Vars[v.Name]
		_, fixed := r.Data[v.Name]
		switch {
		case v.Name == "":
			return nil, fmt.Errorf("%s has a variable without a name", ConfigFile)
		case given || fixed:
			continue
		case v.Reference != "":
			values[v.Name] = reference(v.Reference)
		case v.Default != nil:
			values[v.Name] = v.Default
		default:
			line := fmt.Sprintf("%s (%s): %s", v.Name, cmp.Or(v.Type, "string"), v.Description)
			missing = append(missing, strings.TrimSuffix(line, ": "))
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("these variables have no default, so set them in vars:\n- %s", strings.Join(missing, "\n- "))
	}
	for name := range r.Data {
		delete(values, name)
	}
	return values, nil
}

// reference stands for the value of the variable with that name.
type reference string

// resolve takes the zero variable for one that is not declared, whose value keeps its type.
func (r *renderer) resolve(value any, v variable, data map[string]any) (any, error) {
	if _, err := r.budget.step(); err != nil {
		return nil, err
	}
	name, refers := value.(reference)
	if refers {
		value = data[string(name)]
		if value == nil {
			return nil, fmt.Errorf("it refers to %s, which has no value", name)
		}
	}
	_, err := r.budget.pay(reflect.ValueOf(&value).Elem())
	if err == nil && !refers {
		value, err = r.renderValue(value, data)
	}
	if err != nil || v.Name == "" {
		return value, err
	}
	if value, err = v.convert(value); err != nil {
		return nil, err
	}
	return value, v.Validations.check(value)
}

func (r *renderer) renderValue(value any, data map[string]any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return r.render(ConfigFile, value, data)
	case []any:
		list := slices.Clone(value)
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = r.renderValue(list[i], data)
		}
		return list, err
	case map[any]any:
		byText := map[string]any{}
		for key, element := range value {
			byText[fmt.Sprint(key)] = element
		}
		return r.renderValue(byText, data)
	case map[string]any:
		object := map[string]any{}
		for key, element := range value {
			if key, err = r.render(ConfigFile, key, data); err == nil {
				object[key], err = r.renderValue(element, data)
			}
			if err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return value, nil
}

func (v variable) convert(value any) (converted any, err error) {
	if value == nil {
		return nil, errors.New("its value is empty: give one, or leave the variable out")
	}
	text, isText := value.(string)
	if isText && (v.Type == "list" || v.Type == "map") {
		// A list or a map may be given as YAML. Other text stays, and is refused below.
		if err := DecodeYAML([]byte(text), &value); err != nil {
			value = text
		}
	}
	_, isList := value.([]any)
	_, isMap := value.(map[string]any)
	scalar := !isList && !isMap
	text = fmt.Sprint(value)
	kind := cmp.Or(v.Type, "string")
	ok := true
	switch kind {
	case "string":
		converted, ok = text, scalar
	case "int":
		converted, err = strconv.Atoi(text)
	case "float":
		converted, err = strconv.ParseFloat(text, 64)
	case "bool":
		converted, err = strconv.ParseBool(text)
	case "list":
		converted, ok = value, isList
	case "map":
		converted, ok = value, isMap
	case "enum":
		converted = text
		if !slices.Contains(v.Options, text) {
			return nil, fmt.Errorf("%.100q is not one of %s", text, strings.Join(v.Options, ", "))
		}
	default:
		return nil, fmt.Errorf("the type %q is unknown: use string, int, float, bool, list, map or enum", kind)
	}
	if !ok || err != nil {
		return nil, fmt.Errorf("%.100q is not of type %s", text, kind)
	}
	return converted, nil
}
