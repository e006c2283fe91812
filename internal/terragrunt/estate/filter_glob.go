package estate

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// glob is a regular expression without its anchors.
type glob string

// globToken finds the wildcards, an escaped character, a class, or any other character.
var globToken = regexp.MustCompile(`(?s)\*\*|\\.|\[!?[^\]]+\]|.`)

// parseGlob reads Terragrunt's dialect. Unlike doublestar's, its a/**/b does not match a/b.
func parseGlob(text string) (glob, error) {
	var expr strings.Builder
	// Invalid bytes in a path match as the replacement character.
	for _, token := range globToken.FindAllString(strings.ToValidUTF8(text, "\ufffd"), -1) {
		switch {
		case token == "**":
			expr.WriteString(`.*`)
		case token == "*":
			expr.WriteString(`[^/]*`)
		case token == "?":
			expr.WriteString(`[^/]`)
		case token == "[":
			return "", errors.New(`a [ is not closed: write \[ for the character itself`)
		case token[0] == '[':
			class, err := parseClass(token)
			if err != nil {
				return "", err
			}
			expr.WriteString(class)
		case len(token) > 1 && token[0] == '\\':
			expr.WriteString(regexp.QuoteMeta(token[1:]))
		default:
			expr.WriteString(regexp.QuoteMeta(token))
		}
	}
	return glob(expr.String()), nil
}

// parseClass turns a set of characters, with its brackets, into a regular expression.
func parseClass(token string) (string, error) {
	members, negated := strings.CutPrefix(token[1:len(token)-1], "!")
	open := "["
	if negated {
		open = "[^"
	}
	class := open + regexp.QuoteMeta(members) + "]"
	if _, err := regexp.Compile(class); err != nil {
		return "", fmt.Errorf("%s is not a set of characters such as [abc], [a-z] or [!a]", token)
	}
	return class, nil
}

// after matches the literal prefix, then the glob.
func (g glob) after(prefix string) *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + regexp.QuoteMeta(strings.ToValidUTF8(prefix, "\ufffd")) + string(g) + "$")
}

// pathGlob is a glob that is absolute, or relative to a directory.
type pathGlob struct {
	absolute bool
	// up counts the leading "..", which rest no longer holds.
	up   int
	rest glob
}

func parsePathGlob(text string) (g pathGlob, err error) {
	text = filepath.Clean(text)
	g.absolute = filepath.IsAbs(text)
	for text == ".." || strings.HasPrefix(text, "../") {
		g.up++
		text = filepath.Clean("." + text[2:])
	}
	if text != "." {
		g.rest, err = parseGlob(text)
	}
	return g, err
}

// under matches absolute paths. The name of dir is no part of the glob.
func (g pathGlob) under(dir string) *regexp.Regexp {
	for range g.up {
		dir = filepath.Dir(dir)
	}
	switch {
	case g.absolute:
		return g.rest.after("")
	case g.rest == "":
		return g.rest.after(dir)
	}
	return g.rest.after(strings.TrimSuffix(dir, "/") + "/")
}
