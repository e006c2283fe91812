package tfmodule

import (
	"encoding/json"
	"strings"
)

// Noted is a block with a line of comment to stand above it.
type Noted struct {
	Block *Block
	Note  string
}

// Move makes a moved block in the module's syntax. The module does not hold it.
func (m *Module) Move(from, to string) *Block {
	b := &Block{Kind: Moved, Address: Moved + "." + from, text: "moved {\n  from = " + from + "\n  to   = " + to + "\n}"}
	if m.JSON {
		addresses, _ := json.Marshal(map[string]string{"from": from, "to": to}) // strings always encode
		b.text = `"moved": ` + string(addresses)
	}
	return b
}

// Write makes a file of blocks, each with the text that it had.
func (m *Module) Write(blocks []Noted) string {
	// Terraform admits one required_providers block, so blocks from within another share one again.
	var groups [][]Noted
	shared := map[string]int{}
	for _, noted := range blocks {
		within := strings.Join(noted.Block.within, ".")
		i, ok := shared[within]
		if !ok || within == "" {
			i = len(groups)
			shared[within] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], noted)
	}
	if m.JSON {
		return writeJSON(groups)
	}
	return writeNative(groups)
}

func writeNative(groups [][]Noted) string {
	var out strings.Builder
	for i, group := range groups {
		if i > 0 {
			out.WriteString("\n")
		}
		indent := ""
		for _, name := range group[0].Block.within {
			out.WriteString(indent + name + " {\n")
			indent += "  "
		}
		for _, noted := range group {
			out.WriteString(indent + "# " + noted.Note + "\n" + indent + noted.Block.text + "\n")
		}
		for indent != "" {
			indent = indent[2:]
			out.WriteString(indent + "}\n")
		}
	}
	return out.String()
}

// writeJSON gathers the notes under one comment key, and each type of block in an array.
func writeJSON(groups [][]Noted) string {
	var notes, keys []string
	values := map[string][]string{}
	for _, group := range groups {
		var members []string
		for _, noted := range group {
			notes = append(notes, noted.Note)
			members = append(members, noted.Block.text)
		}
		text := strings.Join(members, ",\n      ")
		for within := group[0].Block.within; len(within) > 0; within = within[:len(within)-1] {
			text = `"` + within[len(within)-1] + `": {` + text + "}"
		}
		key, value, _ := strings.Cut(text, ": ")
		if values[key] == nil {
			keys = append(keys, key)
		}
		values[key] = append(values[key], value)
	}
	comment, _ := json.MarshalIndent(notes, "  ", "  ") // strings always encode
	var out strings.Builder
	out.WriteString("{\n  \"" + commentKey + "\": " + string(comment))
	for _, key := range keys {
		if all := values[key]; len(all) == 1 {
			out.WriteString(",\n  " + key + ": " + all[0])
		} else {
			out.WriteString(",\n  " + key + ": [\n    " + strings.Join(all, ",\n    ") + "\n  ]")
		}
	}
	return out.String() + "\n}\n"
}
