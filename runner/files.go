package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Writes reports whether runs themselves write the file, so that a change to it is no edit.
func Writes(file string) bool {
	base := filepath.Base(file)
	return isState(base) || base == lockFile || base == signalsFile ||
		strings.Contains(file, "/"+terragrunt.GeneratedDir+"/") || strings.Contains(file, "/"+terragrunt.CacheDir+"/")
}

// replaceFile writes a file that a configuration asks for, if it lies where that may read.
func (s *step) replaceFile(file string, content []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	if err := s.Gate.CheckRead(file); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), ".mcpenv-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err = errors.Join(err, temp.Chmod(mode), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), file); err != nil {
		return err
	}
	if s.OnWrite != nil {
		s.OnWrite(file)
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
