package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/runner/tofu"
)

// savedVariables is a -var option, or the content of a -var-file.
type savedVariables struct {
	Option string    `json:"option,omitempty"`
	File   savedFile `json:"file,omitzero"`
	JSON   bool      `json:"json,omitempty"`
}

// addVariables saves the variables as the plan got them: an apply reads them
// again, for the ephemeral ones, and fails if any has another value.
func (a *archiveWriter) addVariables(w *workdir) error {
	// The apply's environment may lack a variable that overrode an input here.
	maps.DeleteFunc(w.Inputs, func(name, _ string) bool {
		_, overridden := a.Gate.LookupEnv("TF_VAR_" + name)
		return overridden
	})
	for _, option := range w.planOptions {
		if named("var")(option) {
			w.Variables = append(w.Variables, savedVariables{Option: option})
		}
		for _, file := range filesOf([]string{option}, "var-file", a.dirOf(w)) {
			saved, err := a.addFile(file)
			if err != nil {
				return err
			}
			w.Variables = append(w.Variables, savedVariables{File: saved, JSON: filepath.Ext(file) == ".json"})
		}
	}
	return nil
}

// variableOptions gives the saved variables to an apply.
func (a *applier) variableOptions(ctx context.Context, cli tofu.CLI, w *workdir) ([]string, error) {
	if len(w.Variables) == 0 {
		return nil, nil
	}
	if release, err := a.release(ctx, cli); err != nil || !release.RechecksVariables() {
		return nil, err
	}
	var options []string
	for i, v := range w.Variables {
		if v.Option != "" {
			if !named("var")(v.Option) {
				return nil, errForged
			}
			options = append(options, v.Option)
			continue
		}
		file := a.scratchFile(fmt.Sprint(i, w.UnitDir), ".tfvars")
		if v.JSON {
			file += ".json"
		}
		content, _, err := archivedFile{v.File, a.archive}.read()
		if err == nil {
			err = os.WriteFile(file, content, 0o600)
		}
		if err != nil {
			return nil, err
		}
		options = append(options, "-var-file="+file)
	}
	return options, nil
}
