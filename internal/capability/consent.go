package capability

import (
	"errors"
	"maps"
	"slices"
)

// RefusedProgram is one that a person could still allow for this call.
type RefusedProgram struct {
	// Program is a name on the server's PATH, or an absolute path: "./id.sh" is
	// another file in every directory.
	Program string
	// CommandLine is one of its uses, quoted and with known secrets masked.
	CommandLine string
}

// Admit returns a *Refusal unless a pattern allows argv, or Consent its program.
func (g *Gate) Admit(dir string, argv []string) error {
	err := g.CheckProgram(argv)
	if _, refused := errors.AsType[*Refusal](err); !refused || !g.Has(Exec) || g.inCluster() {
		return err
	}
	program, line := locateProgram(dir, argv[0]), g.commandLine(argv...)
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Contains(g.consented, program) {
		return nil
	}
	// The least is kept, so that the order of evaluation does not show.
	if kept, ok := g.refused[program]; !ok || line < kept {
		g.refused[program] = line
	}
	return err
}

// RefusedPrograms lists, sorted, what Admit refused and Consent would allow.
// It is empty without Exec, and in a cluster, where only the McpEnvironment grants.
func (g *Gate) RefusedPrograms() []RefusedProgram {
	g.mu.RLock()
	defer g.mu.RUnlock()
	var programs []RefusedProgram
	for _, program := range slices.Sorted(maps.Keys(g.refused)) {
		programs = append(programs, RefusedProgram{Program: program, CommandLine: g.refused[program]})
	}
	return programs
}

// Consent allows programs, named as in RefusedProgram, with any arguments for the life of the gate.
func (g *Gate) Consent(programs ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.consented = append(g.consented, programs...)
}
