package process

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

// Available reports whether the sandbox can confine a program.
func (s *Sandbox) Available() bool { return len(s.Command) > 0 }

// Confine makes cmd start in the sandbox, which must be Available. The program
// can also read workTree and its own directory, and gets tempDir to write to.
func (s *Sandbox) Confine(cmd *exec.Cmd, workTree, tempDir string) {
	args := slices.Clone(s.Command)
	for _, dir := range slices.Concat(s.Read, []string{workTree, cmd.Dir}) {
		args = append(args, "--read="+dir)
	}
	for _, dir := range slices.Concat(s.Write, []string{tempDir}) {
		args = append(args, "--write="+dir)
	}
	cmd.Path = args[0]
	cmd.Args = slices.Concat(args, []string{"--"}, cmd.Args)
	cmd.Env = append(cmd.Env, "TMPDIR="+tempDir)
}
