package ui

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// OpenBrowser shows the page in the user's browser, and returns what removes its traces.
// The browser is given a private file that leads there, since any user can read a program's arguments.
func (s *Server) OpenBrowser() (cleanUp func(), err error) {
	dir, err := os.MkdirTemp("", "mcpenv-ui-")
	if err != nil {
		return func() {}, err
	}
	cleanUp = func() { _ = os.RemoveAll(dir) }
	file := filepath.Join(dir, "open.html")
	redirect := fmt.Sprintf(`<!doctype html><meta http-equiv="refresh" content="0; url=%s"><a href="%[1]s">Open mcpenv</a>`, s.URL())
	if err := os.WriteFile(file, []byte(redirect), 0o600); err != nil {
		return cleanUp, err
	}
	opener := exec.Command(openerOf(runtime.GOOS), file)
	if err := opener.Start(); err != nil {
		return cleanUp, err
	}
	// It may last as long as the browser does.
	go func() { _ = opener.Wait() }()
	return cleanUp, nil
}

func openerOf(system string) string {
	switch system {
	case "darwin":
		return "open"
	case "windows":
		return "explorer"
	}
	return "xdg-open"
}
