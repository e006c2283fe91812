package unitlog

import (
	"os"

	"golang.org/x/sys/unix"
)

// memoryFile returns a nameless file that takes no room on any disk.
func memoryFile() (*os.File, error) {
	const name = "mcpenv-output"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	// Without it, a program and its children could write over one another.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// discard frees the memory of the file's first bytes. A failure only costs that memory.
func discard(file *os.File, length int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, length)
}
