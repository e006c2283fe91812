package capability

import (
	"os/exec"
	"slices"
)

// Sandbox confines the programs that a configuration names.
type Sandbox struct {
	// Command is the start of the command line of a process that calls confine.Exec.
	// Without it, no program runs.
	Command []string
	// Read and Write are the directories that programs reach beside the system's, the work tree and their own TMPDIR.
	Read, Write []string
}

func (g *Gate) checkSandbox(argv []string) error {
	if box := g.opts.Sandbox; box != nil && len(box.Command) == 0 {
		return &Refusal{Action: "running `" + g.commandLine(argv...) + "`", Remedy: "the node's kernel has no Landlock to confine it; run the server on another node, or set spec.server.sandbox to IfAvailable"}
	}
	return nil
}

// confine makes cmd start in the sandbox, if there is one.
func (g *Gate) confine(cmd *exec.Cmd) error {
	box := g.opts.Sandbox
	if box == nil {
		return nil
	}
	scratch, _, err := g.Once("sandbox", func(string) (string, error) { return "", nil })
	if err != nil {
		return err
	}
	args := slices.Clone(box.Command)
	for _, dir := range append(slices.Clone(box.Read), g.bounds.tree, cmd.Dir) {
		args = append(args, "--read="+dir)
	}
	for _, dir := range append(slices.Clone(box.Write), scratch) {
		args = append(args, "--write="+dir)
	}
	cmd.Path, cmd.Args, cmd.Env = args[0], slices.Concat(args, []string{"--"}, cmd.Args), append(cmd.Env, "TMPDIR="+scratch)
	return nil
}
