package released

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These match the parts of the help that cobra prints.
var (
	subcommandSection = regexp.MustCompile(`(?m)^Available Commands:\n((?: .*\n)+)`)
	aliasSection      = regexp.MustCompile(`(?m)^Aliases:\n +(.*)`)
	flagLine          = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \w+)?  +(.*)`)
	variableInUsage   = regexp.MustCompile(`\[(\$\w+)\]`)
)

// commands lists the commands, flags and variables that the programs' help shows.
func commands(t testing.TB, bin string) []string {
	t.Helper()
	var facts []string
	for _, program := range []string{"mcpenv", "mcpenv-operator", "kubectl-mcpenv"} {
		facts = append(facts, commandTree(t, bin, []string{program})...)
	}
	return facts
}

func commandTree(t testing.TB, bin string, words []string) []string {
	t.Helper()
	help := output(t, exec.Command(filepath.Join(bin, words[0]), slices.Concat(words[1:], []string{"--help"})...))
	command := "command " + strings.Join(words, " ")
	facts := append(flags(command, help), command)
	if section := aliasSection.FindStringSubmatch(help); section != nil {
		for alias := range strings.SplitSeq(section[1], ", ") {
			facts = append(facts, command+" is also "+alias)
		}
	}
	section := subcommandSection.FindStringSubmatch(help)
	if section == nil {
		return facts
	}
	for line := range strings.Lines(section[1]) {
		// cobra itself adds these two.
		if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
			facts = append(facts, commandTree(t, bin, slices.Concat(words, []string{name}))...)
		}
	}
	return facts
}

func flags(command, help string) []string {
	var facts []string
	for _, line := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, valueType, usage := line[1], line[2], line[3], line[4]
		flag := command + " " + name
		if valueType != "" {
			flag += "=VALUE"
		}
		facts = append(facts, flag)
		if shorthand != "" {
			facts = append(facts, flag+" is also "+shorthand)
		}
		if variable := variableInUsage.FindStringSubmatch(usage); variable != nil {
			facts = append(facts, flag+" is also "+variable[1])
		}
	}
	return facts
}
