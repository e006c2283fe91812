// Package unitlog runs a unit's programs, OpenTofu and hooks alike, with their output in the unit's log.
package unitlog

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

const (
	// maxQuotedBytes bounds how much of the log an error quotes.
	maxQuotedBytes = 4 << 10
	// maxPrintedBytes bounds how much of it a ProgramError keeps.
	maxPrintedBytes = 1 << 20
)

// Log is a file that holds secrets in clear.
type Log struct {
	Path string
	Mask func(string) string
	// Spool, if set, stands between the next program and the file.
	Spool *Spool
}

// ProgramError is a program that did not succeed.
type ProgramError struct {
	name   string
	err    error
	output string
	mask   func(string) string
}

// Printed is the end of its output. It is masked only now, because a failure is often what tells the secrets.
func (f *ProgramError) Printed() string { return f.mask(f.output) }

// Error quotes the output from its first error on, or else its end.
func (f *ProgramError) Error() string {
	printed := f.Printed()
	quoted := lastBytes(printed, maxQuotedBytes)
	if i := strings.Index("\n"+printed, "\nError: "); i >= 0 {
		quoted = printed[i:min(len(printed), i+maxQuotedBytes)]
	}
	// The cut may have split a character.
	quoted = strings.TrimSpace(strings.ToValidUTF8(quoted, ""))
	return strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", f.name, f.err, quoted))
}

// Withhold keeps the output out of the error for good.
func (f *ProgramError) Withhold() { f.output = "" }

func (f *ProgramError) Unwrap() error { return f.err }

// Run starts cmd and waits for it. If cmd has no Stdout, that goes to the log too.
// When its context ends, cmd is interrupted once. With no WaitDelay it is then left to stop its own
// children, however long that takes; with one, they are interrupted too.
func (l Log) Run(name string, cmd *exec.Cmd) error {
	// A file and not a pipe: should this process die, an apply is not killed by SIGPIPE.
	file, err := l.open()
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	output, drain := file, func() {}
	if l.Spool != nil {
		if output, drain, err = l.Spool.start(file); err != nil {
			return err
		}
	}
	cmd.Stderr = output
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	// One interrupt makes OpenTofu save state and unlock; a second, or a kill,
	// loses both. Its own process group keeps a terminal's Ctrl-C from being the second.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		if cmd.WaitDelay > 0 {
			return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)
		}
		return cmd.Process.Signal(os.Interrupt)
	}

	err = cmd.Run()
	drain()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	printed, _ := l.read(start, maxPrintedBytes) // The failure stands without it.
	if l.Spool != nil {
		printed += l.Spool.text()
	}
	return l.Failure(name, err, printed)
}

// Failure returns the *ProgramError for a program that has printed the text, unmasked, and ended with err.
func (l Log) Failure(name string, err error, printed string) error {
	return &ProgramError{name: name, err: err, output: lastBytes(printed, maxPrintedBytes), mask: l.Mask}
}

func lastBytes(text string, limit int) string { return text[max(0, len(text)-limit):] }

// Note adds a line of our own.
func (l Log) Note(format string, args ...any) {
	l.add(fmt.Sprintf("mcpenv: "+format+"\n", args...))
}

// add drops text that cannot be written: that is not worth a failed unit.
func (l Log) add(text string) {
	if file, err := l.open(); err == nil {
		defer file.Close()
		_, _ = file.WriteString(text)
	}
}

// Tail returns the masked end of the log, and whether there was more than limit.
func (l Log) Tail(limit int) (text string, truncated bool, err error) {
	// Read more than is kept, so that the cut cannot split a secret before it is masked.
	text, err = l.read(0, 2*int64(limit))
	text = l.Mask(text)
	return lastBytes(text, limit), len(text) > limit, err
}

func (l Log) open() (*os.File, error) {
	return os.OpenFile(l.Path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// read returns the log from offset on, or only its last limit bytes if that is less.
func (l Log) read(offset, limit int64) (string, error) {
	file, err := os.Open(l.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(file, max(offset, size-limit), limit))
	return string(text), err
}
