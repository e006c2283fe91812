//go:build !unix

package git

import "os/exec"

// detach does nothing here. Only the plugin is built for such a system, and it names no protocol.
func detach(*exec.Cmd) {}
