package tofu

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// stateStart matches the beginning of a state in JSON, in clear or encrypted.
var stateStart = regexp.MustCompile(`\{\s*"(version":\s*4,\s*"terraform_version|serial":\s*\d+,\s*"lineage)"`)

// DumpedState returns the state that an apply prints when it can write it nowhere, or nil.
func DumpedState(output []byte) []byte {
	starts := stateStart.FindAllIndex(output, -1)
	if starts == nil || !bytes.Contains(output, []byte("Failed to persist state")) {
		return nil
	}
	lastStart := starts[len(starts)-1][0]
	var state json.RawMessage
	_ = json.NewDecoder(bytes.NewReader(output[lastStart:])).Decode(&state) // One that is torn is none.
	return state
}

// WithoutStates takes every raw state out of what programs have printed.
func WithoutStates(text string) string {
	var kept strings.Builder
	for {
		start := stateStart.FindStringIndex(text)
		if start == nil {
			return kept.String() + text
		}
		kept.WriteString(text[:start[0]] + "(a raw state is left out)")
		decoder := json.NewDecoder(strings.NewReader(text[start[0]:]))
		if decoder.Decode(new(json.RawMessage)) != nil {
			return kept.String() + "\n" // There is no telling where it ends.
		}
		text = text[start[0]+int(decoder.InputOffset()):]
	}
}

const (
	suppressed    = "(output suppressed due to "
	commandFailed = "\nError running command '"
)

var (
	provisionerError = regexp.MustCompile(`\nError: local-exec provisioner error\n\n  with (.+),\n`)
	nextMessage      = regexp.MustCompile(`\n\n+(Error|Warning): .*\n\n|\n+mcpenv: |\n*$`)
	// A longWord that is no plainWord may be made from a secret.
	longWord  = regexp.MustCompile(`[\w+/=.-]{8,}`)
	plainWord = regexp.MustCompile(`^-*[A-Z]?[a-z-]*\.?$`)
)

// WithoutSensitiveCommands takes masked text, and hides what a failed command that OpenTofu
// marks may have made from a secret: all of it if no secret was found there, and else each word that looks encoded.
func WithoutSensitiveCommands(text string) string {
	var kept strings.Builder
	for rest := text; ; {
		match := provisionerError.FindStringSubmatchIndex(rest)
		if match == nil {
			return kept.String() + rest
		}
		address := rest[match[2]:match[3]]
		kept.WriteString(rest[:match[1]])
		rest = rest[match[1]:]
		end := nextMessage.FindStringIndex(rest)[0]
		source, command, found := strings.Cut(rest[:end], commandFailed)
		if found && strings.Contains(text, address+" (local-exec): "+suppressed) {
			kept.WriteString(source + commandFailed + hideDerived(command, source))
			rest = rest[end:]
		}
	}
}

func hideDerived(command, source string) string {
	if !strings.Contains(command, capability.Masked) {
		return capability.Masked + "'"
	}
	return longWord.ReplaceAllStringFunc(command, func(word string) string {
		if plainWord.MatchString(word) || strings.Contains(source, word) {
			return word
		}
		return capability.Masked
	})
}

var (
	progressLine = regexp.MustCompile(`^(\s*|(Acquiring|Releasing) state lock.*|[^ ]+( \(deposed object \w+\))?: (Creating|Modifying|Destroying|Reading|Importing|` +
		`Still \w+|(Creation|Modifications|Destruction|Read|Import) complete|Provisioning with).*|.*: ` + regexp.QuoteMeta(suppressed) + `[\w ]+\))\n?$`)
	instanceKey = regexp.MustCompile(`\["(\\.|[^"\\])*"\]`)
	changeLine  = regexp.MustCompile(`: (Creating|Modifying|Reading|Importing)\.\.\.`)
	closingLine = regexp.MustCompile(`^(Error: |Warning: |Outputs:|\{)`)
)

// IsProgress reports whether a line of an apply says only how far it has come.
func IsProgress(line []byte) bool { return progressLine.Match(instanceKey.ReplaceAll(line, nil)) }

// BeginsChange reports whether a line of an apply says that work on a resource begins, which may bring new values.
func BeginsChange(line []byte) bool { return changeLine.Match(line) }

// BeginsClosing reports whether a line of an apply begins what it prints at its end: errors, outputs or a state.
func BeginsClosing(line []byte) bool { return closingLine.Match(line) }
