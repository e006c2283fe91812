package address

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	namePattern = regexp.MustCompile(`^[\pL\p{Nl}_][\pL\p{Nl}\p{Nd}\p{Mn}\p{Mc}\p{Pc}-]*`)
	keyPattern  = regexp.MustCompile(`^\[\s*(?:([0-9]+)|("(?:[^"\\]|\\.)*"))\s*\]`)
	// templateEscapes undoes how HCL writes the two signs that would start a template.
	templateEscapes = strings.NewReplacer("$${", "${", "%%{", "%{")
)

// parse returns at least one step, and only the last can be a resource.
func parse(text string) ([]step, error) {
	words, err := split(text)
	if err != nil {
		return nil, err
	}
	var steps []step
	for len(words) > 0 {
		kind := words[0].name
		length := 2
		if kind == "data" || kind == "ephemeral" || kind == "resource" {
			length = 3
		}
		if len(words) < length {
			return nil, fmt.Errorf("a name must follow %q", words[len(words)-1].name)
		}
		if kind != "module" && len(words) > length {
			return nil, fmt.Errorf("nothing can follow the resource, as %q does", words[length].name)
		}
		next, err := join(words[:length])
		if err != nil {
			return nil, err
		}
		steps = append(steps, next)
		words = words[length:]
	}
	return steps, nil
}

// join makes one step of its words.
func join(words []step) (step, error) {
	last := len(words) - 1
	names := make([]string, len(words))
	for i, word := range words {
		if word.key != "" && i != last {
			return step{}, fmt.Errorf("%q takes no key", word.name)
		}
		names[i] = word.name
	}
	// The prefix "resource" says only what goes without saying.
	return step{name: strings.TrimPrefix(strings.Join(names, "."), "resource."), key: words[last].key}, nil
}

// split returns the words between the dots, each with its key.
func split(text string) ([]step, error) {
	var words []step
	for {
		text = strings.TrimSpace(text)
		name := namePattern.FindString(text)
		if name == "" {
			return nil, errors.New("a name is missing")
		}
		key, rest, err := cutKey(strings.TrimSpace(text[len(name):]))
		if err != nil {
			return nil, err
		}
		words = append(words, step{name, key})
		if rest == "" {
			return words, nil
		}
		var dotted bool
		if text, dotted = strings.CutPrefix(rest, "."); !dotted {
			return nil, fmt.Errorf("a dot must come before %q", rest)
		}
	}
}

// cutKey takes the key that text starts with, if there is one.
func cutKey(text string) (key, rest string, err error) {
	if !strings.HasPrefix(text, "[") {
		return "", text, nil
	}
	match := keyPattern.FindStringSubmatch(text)
	if match == nil {
		return "", "", errors.New("a key is a whole number or a string in double quotes, between brackets")
	}
	rest = strings.TrimSpace(text[len(match[0]):])
	if number := match[1]; number != "" {
		return cmp.Or(strings.TrimLeft(number, "0"), "0"), rest, nil
	}
	value, err := strconv.Unquote(match[2])
	if err != nil {
		return "", "", fmt.Errorf("the key %s has a line break or an unknown escape", match[2])
	}
	return strconv.Quote(templateEscapes.Replace(value)), rest, nil
}
