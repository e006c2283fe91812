package workdir

import (
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// An apply reads its variables again, and takes a new value for any that its plan left at the default.
// So they are pinned: it is given exactly those of its plan. Only ephemeral ones, which no plan holds, are its own.

// PinVariables records where the plan got its variables, and makes inputs of those from the server's environment.
func (w *Workdir) PinVariables(cli tofu.CLI, plan *tfjson.Plan, planning rules.Planning) {
	w.PlannedAs = planning.Command
	w.Pinned = nil
	secrets := declared.Secrets(cli.Dir)
	for _, name := range slices.Sorted(maps.Keys(plan.Variables)) {
		if secrets[name].Ephemeral {
			continue
		}
		w.Pinned = append(w.Pinned, name)
		if value, ok := cli.Gate.LookupEnv(rules.InputPrefix + name); ok {
			w.Inputs[name] = value
		}
	}
	w.Automatic = w.hashPinned(declared.AutomaticValues(cli.Dir))
}

// environOf returns the command's env_vars as NAME=value. An apply gets each pinned variable as its plan had it.
func (w *Workdir) environOf(command string) []string {
	if command != "apply" && command != "destroy" {
		return w.Rules.Environ(command)
	}
	variables := w.Rules.Variables(command)
	planned := w.Rules.Variables(w.PlannedAs)
	for _, name := range w.Pinned {
		variable := rules.InputPrefix + name
		if value, ok := planned[variable]; ok {
			variables[variable] = value
		} else {
			delete(variables, variable)
		}
	}
	return rules.Environ(variables)
}

// ValueHashes has a hash for each pinned variable that some files give a value, by name.
type ValueHashes map[string]string

// setsOtherwise reports whether h has a value for the variable, and other lacks it or has another.
func (h ValueHashes) setsOtherwise(name string, other ValueHashes) bool {
	return h[name] != "" && h[name] != other[name]
}

func (w *Workdir) hashPinned(values map[string][]cty.Value) ValueHashes {
	hashes := ValueHashes{}
	for _, name := range w.Pinned {
		if values[name] != nil {
			hashes[name] = run.Hash([]byte(cty.TupleVal(values[name]).GoString()))
		}
	}
	return hashes
}

// HashVarFiles tells what the command's var files now give the pinned variables.
func (w *Workdir) HashVarFiles(command string) ValueHashes {
	var files []Variables
	for _, word := range option.Only(w.Rules.Options(command, w.Dir()), "var-file") {
		file, _ := w.readVarFile(word) // A file that is not there gives no value.
		files = append(files, file)
	}
	return w.hashPinned(valuesIn(files))
}

func valuesIn(files []Variables) map[string][]cty.Value {
	values := map[string][]cty.Value{}
	for _, file := range files {
		for name, value := range declared.Assignments("values"+file.extension(), file.Content) {
			values[name] = append(values[name], value)
		}
	}
	return values
}

// CheckVariables refuses an apply whose hooks have given a variable another value than the plan had.
// It is told what HashVarFiles gave before they ran: an edit since the plan is no doing of theirs, and is not applied.
func (w *Workdir) CheckVariables(command string, beforeHooks ValueHashes) error {
	automatic := w.hashPinned(declared.AutomaticValues(w.Dir()))
	afterHooks := w.HashVarFiles(command)
	planned := w.hashPinned(valuesIn(w.given))
	for _, name := range w.Pinned {
		setInAutomaticFile := automatic.setsOtherwise(name, w.Automatic)
		writtenByHook := afterHooks.setsOtherwise(name, beforeHooks)
		setInVarFile := writtenByHook && afterHooks.setsOtherwise(name, planned)
		if setInAutomaticFile || setInVarFile {
			return fmt.Errorf("a hook has set the variable %q to a value that the plan did not have; "+
				"the unit was not applied, give plan the same hook", name)
		}
	}
	return nil
}

// UnusedVariables warns of the values in the apply's environment that its plan did not have.
func (w *Workdir) UnusedVariables() []string {
	var warnings []string
	for _, name := range w.Pinned {
		variable := rules.InputPrefix + name
		if value, ok := w.host.Gate.LookupEnv(variable); ok && value != w.Inputs[name] {
			warnings = append(warnings, fmt.Sprintf("the apply's %s was not used, since the plan did not have it; "+
				"give it to both, or make the variable ephemeral", variable))
		}
	}
	return warnings
}
