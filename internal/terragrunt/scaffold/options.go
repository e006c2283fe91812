package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

// options are the variables that mean something without a template.
type options struct {
	ref, urlType, sshUser    string
	rootFile                 string
	includeRoot, rootMissing bool
}

// readVars merges the variables. As in Terragrunt, a file beats vars and the files before it.
func (s *Scaffolder) readVars(req Request) (map[string]any, error) {
	vars := map[string]any{}
	maps.Copy(vars, req.Vars)
	for _, name := range req.VarFiles {
		var more map[string]any
		src, err := s.Evaluator.ReadFile(fspath.Absolute(s.WorkingDir, name))
		if err == nil {
			err = boilerplate.DecodeYAML(src, &more)
		}
		if err != nil {
			return nil, fmt.Errorf("var file %q, which should hold YAML lines such as \"Name: value\": %w", name, err)
		}
		maps.Copy(vars, more)
	}
	return vars, nil
}

func (s *Scaffolder) readOptions(vars map[string]any, outputDir string) (options, error) {
	text := func(name string) string {
		if vars[name] == nil {
			return ""
		}
		return fmt.Sprint(vars[name])
	}
	o := options{
		ref:      text("Ref"),
		urlType:  text("SourceUrlType"),
		sshUser:  cmp.Or(text("SourceGitSshUser"), "git"),
		rootFile: text("RootFileName"),
	}
	if _, rounded := vars["Ref"].(float64); rounded {
		return o, fmt.Errorf("the variable Ref was read as the number %s, which may have lost digits: put it in quotes", o.ref)
	}
	if o.urlType != "" && o.urlType != gitHTTPS && o.urlType != gitSSH {
		return o, fmt.Errorf("the variable SourceUrlType is %q: use %s or %s", o.urlType, gitHTTPS, gitSSH)
	}
	includeRoot, err := strconv.ParseBool(cmp.Or(text("EnableRootInclude"), "true"))
	if err != nil {
		return o, fmt.Errorf("the variable EnableRootInclude is %q: use true or false", text("EnableRootInclude"))
	}
	o.includeRoot = includeRoot
	if o.rootFile == "" {
		name, found := s.Evaluator.RootFileName(outputDir)
		o.rootFile, o.rootMissing = name, !found
	}
	return o, nil
}
