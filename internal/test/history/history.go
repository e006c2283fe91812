// Package history generates runnable estates, and what happens to each over
// time. Terragrunt and mcpenv must leave the same states after every step.
package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// OracleVariable is set for Terragrunt alone. Its short cut to a dependency's state
// ignores env_vars and encryption, so the estates that have those turn it off.
const OracleVariable = "MCPENV_TEST_ORACLE"

// History is an estate and the steps that it goes through.
type History struct {
	// Program is tofu or terraform.
	Program string
	// Fresh means that no state lies in a cache, so that each step may begin without one, as in a Job.
	Fresh bool
	// Inexact means that a hook gives an apply another workspace or variable than its plan. No other history may be refused.
	Inexact bool
	Steps   []Step
}

// Step is an edit of the estate, and the command that follows it.
type Step struct {
	// Name says what was edited.
	Name string
	// Command is apply or destroy. It runs on all units under Dir.
	Command, Dir string
	// Tree is all of the repository.
	Tree
	// Leftovers are the directories of the units that a stack generated once, and no longer declares.
	Leftovers []string
	// Unit is the directory of a unit whose output "id" begins with UnitName.
	Unit, UnitName string
}

// Tree holds the contents of files and the targets of symlinks, by slash path.
type Tree struct{ Files, Links map[string]string }

// Generate returns the same history for the same seed.
func Generate(seed uint64) History {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // It must be repeatable.
	g.newEstate(seed%6 == 0)
	g.record("the first apply", "apply", g.estate.dir)
	g.edit()
	g.reshape()
	g.destroy()
	return History{Program: g.estate.program, Fresh: g.estate.backend != inCache, Inexact: g.estate.inexact(), Steps: g.steps}
}

type generator struct {
	*rand.Rand
	estate    estate
	leftovers []string
	steps     []Step
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) record(name, command, dir string) {
	last := g.estate.units[len(g.estate.units)-1]
	g.steps = append(g.steps, Step{
		Name: name, Command: command, Dir: dir, Tree: g.estate.tree(), Leftovers: slices.Clone(g.leftovers),
		Unit: g.estate.dirOf(last), UnitName: last.name,
	})
}

func (g *generator) newEstate(terraform bool) {
	e := &g.estate
	e.program = "tofu"
	e.dir = pick(g, "live", "live", "my env", "prüf", "a+b (2)", "eu=1,b@c")
	e.backend = pick(g, generatedByRemoteState, generatedByRemoteState, generatedByRemoteState, inCache, inCache, partial, generatedByBlock, fromInitArguments, overridden)
	e.stack = e.backend != inCache && g.chance(20)
	if g.chance(45) {
		e.workspace = pick(g, hookEverywhere, hookEverywhere, hookWithoutOutput, scriptWithoutOutput, variableEverywhere)
	}
	if g.chance(1) {
		e.workspace = hookOnlyToChange
	}
	// The hook may arrive with a later edit, which leaves the first states behind.
	e.workspaceLater = e.workspace == hookEverywhere && g.chance(40)
	switch {
	case terraform:
		e.program = "terraform"
	case g.chance(15) && !e.workspace.reliesOnCache():
		e.encryption = pick(g, keyInVarFile, keyInVariable, keyInModule)
		if e.backend == generatedByRemoteState && g.chance(40) {
			e.encryption = keyInRemoteState
		}
	}
	g.addUnit()
	g.addUnit()
	if g.chance(25) {
		g.addUnit()
	}
}

func (g *generator) addUnit() {
	e := &g.estate
	u := &unit{
		name:    pick(g, "net", "db", "app", "dns") + fmt.Sprint(len(e.units)),
		source:  pick(g, inline, wholeDirectory, subdirectory),
		crlf:    g.chance(20),
		hidden:  g.chance(30),
		notes:   g.chance(15),
		extra:   g.chance(50),
		habit:   g.chance(8),
		values:  [2]string{g.text(), g.text()},
		channel: [2]channel{g.channel(), g.channel()},
	}
	if g.chance(1) {
		u.channel[1] = applyHookFile
	}
	for i, upstream := range slices.Backward(e.units) {
		if i == len(e.units)-1 || g.chance(30) {
			u.edges = append(u.edges, g.edge(upstream))
		}
	}
	e.units = append(e.units, u)
}

func (g *generator) channel() channel {
	return pick(g, input, input, heredoc, environment, argument, requiredFile, optionalFile, generatedFile, commandArguments, hookFile)
}

func (g *generator) text() string {
	return fmt.Sprint(pick(g, "plain", "two words", "größe", "a=b", "#hash", "100%", "<&>"), g.IntN(1000))
}

func (g *generator) edge(upstream *unit) edge {
	e := &g.estate
	if g.chance(30) {
		readable := e.backend == generatedByRemoteState && e.workspace == noWorkspace && e.encryption == noKey
		if readable && g.chance(50) {
			return edge{to: upstream, kind: remoteStateLookup}
		}
		return edge{to: upstream, kind: pick(g, moduleFileLookup, moduleFileLookup, configFileLookup, orderOnly)}
	}
	return edge{
		to: upstream, kind: outputs,
		strategy: pick(g, "", "no_merge", "shallow", "deep_map_only", "deep_map_only"),
		commands: pick(g, "", `["plan", "validate"]`, mocksForDestroy, mocksForDestroy),
	}
}

// edit changes values, files and outputs, and applies all or the last unit.
func (g *generator) edit() {
	e := &g.estate
	u := pick(g, e.units[0], pick(g, e.units...))
	u.values[g.IntN(2)] = g.text()
	if g.chance(40) {
		u.extra = !u.extra
	}
	switch {
	case e.workspaceLater:
		e.workspaceLater = false
		g.record("a workspace", "apply", e.dir)
	case g.chance(25):
		e.newOutput = true
		g.record("a new output", "apply", e.dir)
	case g.chance(30) && !e.stack:
		last := e.units[len(e.units)-1]
		last.values[0] = g.text()
		g.record("the last unit alone", "apply", e.dirOf(last))
	default:
		g.record("values and files", "apply", e.dir)
	}
}

// reshape adds a unit or renames the last one.
func (g *generator) reshape() {
	e := &g.estate
	if len(e.units) == 2 && g.chance(50) {
		g.addUnit()
		g.record("a new unit", "apply", e.dir)
		return
	}
	last := e.units[len(e.units)-1]
	if e.stack {
		g.leftovers = append(g.leftovers, e.dirOf(last))
		// A leftover that still ran would take this value, and so be seen.
		e.units[0].values[0] = g.text()
	}
	last.name += "-renamed"
	g.record("a renamed unit", "apply", e.dir)
}

// destroy ends the history. Where mocks allow it, the first unit may go before its dependents.
func (g *generator) destroy() {
	e := &g.estate
	first := e.units[0]
	mocked := !slices.ContainsFunc(e.units, func(u *unit) bool {
		return slices.ContainsFunc(u.edges, func(d edge) bool {
			return d.to == first && (d.kind == remoteStateLookup || d.kind == outputs && (d.strategy == "" || d.commands != mocksForDestroy))
		})
	})
	if mocked && !e.stack && g.chance(50) {
		g.record("the first unit alone", "destroy", e.dirOf(first))
	}
	g.record("the end", "destroy", e.dir)
}
