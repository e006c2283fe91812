// Package script guesses from its text what a command line or a script will do. It is no parser
// of any shell: a run checks what a hook has really done, wherever the hook gets to run.
package script

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	comment   = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	separator = regexp.MustCompile(`&&|\|\||[;|\n]`)
	// harmlessRedirect joins or drops output, and writes no file.
	harmlessRedirect = regexp.MustCompile(`\d?>\s*(&\d|/dev/(null|stderr|stdout))`)
	redirect         = regexp.MustCompile(`>+\s*("[^"]*"|\S+)`)
	steering         = regexp.MustCompile(`\bworkspace\W+(select|new)\b|-backend-config|\.terraform/environment`)
)

// inertPrograms print, wait or check, and change nothing.
var inertPrograms = []string{
	"echo", "printf", "true", "false", "test", "date", "sleep", "ls", "cat",
	"tflint", "tfsec", "checkov", "trivy", "conftest", "terrascan",
}

// Of returns the text of a command line: its words, or the script that it gives a shell.
func Of(argv []string) string {
	if givesShellAScript(argv) {
		return strings.Join(argv[2:], " ")
	}
	return strings.Join(argv, " ")
}

// givesShellAScript is true of `sh -c SCRIPT`, `bash -ec SCRIPT` and their kin.
func givesShellAScript(argv []string) bool {
	if len(argv) < 3 {
		return false
	}
	program, flags := argv[0], argv[1]
	return strings.HasSuffix(program, "sh") && strings.HasPrefix(flags, "-") && strings.HasSuffix(flags, "c")
}

// withoutNoise leaves out comments, and the redirections that write no file.
func withoutNoise(text string) string {
	return harmlessRedirect.ReplaceAllString(comment.ReplaceAllString(text, ""), "")
}

// commands returns the words of each command in the text, without their quotes.
func commands(text string) [][]string {
	var all [][]string
	for _, command := range separator.Split(comment.ReplaceAllString(text, ""), -1) {
		if words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command)); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

// Words lists all words in the text.
func Words(text string) []string { return slices.Concat(commands(text)...) }

// IsInert reports whether the text plainly changes nothing.
func IsInert(text string) bool {
	text = withoutNoise(text)
	if strings.ContainsAny(text, ">`") || strings.Contains(text, "$(") {
		return false
	}
	return !slices.ContainsFunc(commands(text), func(words []string) bool { return !slices.Contains(inertPrograms, path.Base(words[0])) })
}

// SteersState reports whether the text selects a workspace or connects a backend.
func SteersState(text string) bool { return steering.MatchString(comment.ReplaceAllString(text, "")) }

// Written lists the names, without their directories, of the files that the text plainly writes.
func Written(text string) []string {
	text = withoutNoise(text)
	var files []string
	for _, match := range redirect.FindAllStringSubmatch(text, -1) {
		files = append(files, strings.Trim(match[1], `"';`))
	}
	for _, words := range commands(text) {
		files = append(files, writtenOperands(words)...)
		i := slices.IndexFunc(words, func(word string) bool { return word == "-o" || word == "--output" })
		if i >= 0 && i+1 < len(words) {
			files = append(files, words[i+1])
		}
	}
	for i, file := range files {
		files[i] = path.Base(file)
	}
	return files
}

// writtenOperands returns those of a command's operands that its program is known to write.
func writtenOperands(words []string) []string {
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(operands) == 0 {
		return nil
	}
	switch path.Base(words[0]) {
	case "cp", "mv", "ln", "install":
		return copiedTo(operands)
	case "tee", "touch":
		return operands
	case "sed":
		if slices.Contains(words, "-i") {
			return operands
		}
	case "zip":
		return operands[:1]
	}
	return nil
}

// copiedTo returns the last operand, or the others if that one is a directory.
func copiedTo(operands []string) []string {
	last := len(operands) - 1
	if target := operands[last]; target == "." || strings.HasSuffix(target, "/") {
		return operands[:last]
	}
	return operands[last:]
}
