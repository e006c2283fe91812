//go:build !linux

package unitlog

import "os"

// memoryFile returns a nameless temporary file, since only Linux has files in memory.
func memoryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "mcpenv-output-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func discard(*os.File, int64) {}
