package terminal

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// pipeTimeout is how long an open pipe may stay silent before it counts as empty.
	pipeTimeout = 3 * time.Second
	// maxAnswerBytes bounds what is read of an input without line ends.
	maxAnswerBytes = 1024
)

// Confirm asks a question, and reports whether the answer is yes. The end of input is a no.
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question string) (bool, error) {
	if _, err := fmt.Fprintf(out, "%s\nType yes to approve: ", question); err != nil {
		return false, err
	}
	line, err := readLine(ctx, in, nil)
	return isYes(line), err
}

// Declines reports whether an input that is no terminal starts with anything but
// a yes. One that is empty, closed or silent does not, as is usual in a script.
func Declines(ctx context.Context, in io.Reader) (bool, error) {
	line, err := readLine(ctx, in, time.After(pipeTimeout))
	return line != "" && !isYes(line), err
}

func isYes(line string) bool {
	// PowerShell can start what it pipes with a byte order mark.
	word := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")))
	return word == "yes" || word == "y"
}

// readLine returns the first line with its end, or as much of it as has come
// at the timeout. It leaves the later lines to the next command of a script.
func readLine(ctx context.Context, in io.Reader, timeout <-chan time.Time) (string, error) {
	read := make(chan byte, maxAnswerBytes)
	go func() {
		defer close(read)
		var next [1]byte
		for count := 0; count < maxAnswerBytes && next[0] != '\n'; count++ {
			if _, err := io.ReadFull(in, next[:]); err != nil {
				return
			}
			read <- next[0]
		}
	}()
	var line []byte
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-timeout:
			return string(line), nil
		case next, more := <-read:
			if !more {
				return string(line), nil
			}
			line = append(line, next)
		}
	}
}
