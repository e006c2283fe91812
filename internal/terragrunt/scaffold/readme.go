package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

const (
	maxTitle       = 200
	maxDescription = 500
)

var (
	// Front matter stands between lines of dashes or, as Terragrunt's own modules have it, in a comment.
	frontMatter = regexp.MustCompile(`(?is)\A\s*(?:---[ \t]*\n(.*?)\n?(?m:^---[ \t]*$)|<!--\s*frontmatter[ \t]*\n(.*?)-->)`)
	heading     = regexp.MustCompile(`(?m)^ {0,3}(?:#{1,6}|=)[ \t]+(.+?)[ \t#]*$|^(\S.*?)[ \t]*\n(?:=+|-{2,})[ \t]*$`)
	// notProse matches comments, code, badges, images, tags and AsciiDoc's attributes.
	notProse  = regexp.MustCompile("(?s:<!--.*?-->|```.*?```)" + `|\[!\[[^\]]*\]\([^)]*\)\]\([^)]*\)|!\[[^\]]*\]\([^)]*\)|</?[a-z]+(?:\s[^>]*)?/?>|(?m:^:[\w-]+:.*$)`)
	link      = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	paragraph = regexp.MustCompile(`\n\s*\n`)
)

// plainText decodes a file by its byte order mark, and gives it LF line ends.
func plainText(content []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content) // it replaces what is invalid
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
}

// describe fills in what a README says. After an error in its front matter, the rest still counts.
func (c *Component) describe(readme string) (err error) {
	var front struct {
		Name, Description string
		Tags              tags
	}
	// Text pasted from a page has spaces that YAML and Markdown do not take for such.
	readme = strings.ReplaceAll(readme, "\u00a0", " ")
	if found := frontMatter.FindStringSubmatch(readme); found != nil {
		readme = readme[len(found[0]):]
		if err = boilerplate.DecodeYAML([]byte(found[1]+found[2]), &front); err != nil {
			err = fmt.Errorf("its front matter should be YAML with name, description and tags: %w", err)
		}
	}
	c.Doc, c.Tags = strings.TrimSpace(readme), front.Tags
	prose := link.ReplaceAllString(notProse.ReplaceAllString(readme, ""), "$1")
	var title, opening string
	if found := heading.FindStringSubmatch(prose); found != nil {
		title = found[1] + found[2]
	}
	for _, text := range paragraph.Split(heading.ReplaceAllString(prose, "\n"), -1) {
		opening = strings.TrimSpace(text)
		if opening != "" {
			break
		}
	}
	c.Title = oneLine(cmp.Or(front.Name, title, c.Title), maxTitle)
	c.Description = oneLine(cmp.Or(front.Description, opening), maxDescription)
	return err
}

// tags are a list, or one line with commas.
type tags []string

func (t *tags) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(t))
	}
	for tag := range strings.SplitSeq(node.Value, ",") {
		*t = append(*t, strings.TrimSpace(tag))
	}
	return nil
}

func oneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
