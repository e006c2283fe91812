//go:build unix

package git

import (
	"os/exec"
	"syscall"
	"time"
)

// detach starts git in a session of its own. There neither it nor ssh has a
// terminal to prompt on, and its transport can be stopped with it.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
}
