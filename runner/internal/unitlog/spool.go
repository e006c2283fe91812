package unitlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"time"
)

const (
	// maxHeldBytes bounds what a spool holds back. Beyond it, the older half is dropped.
	maxHeldBytes = 512 << 20
	// spoolPoll is how often a spool looks for more output.
	spoolPoll = 20 * time.Millisecond
)

// Spool takes one program's output in memory, so that a full disk loses none of it,
// and passes it on to the log until a line must be held back.
type Spool struct {
	// Passes is asked about each line, up to the first that it refuses.
	Passes func(line []byte) bool
	// Clean makes what was held back fit for the log, and for an error.
	Clean func(string) string

	holding bool
	held    []byte
}

// Held returns what has not reached the log, once the program has ended.
func (s *Spool) Held() []byte { return s.held }

// Release adds that to the log.
func (s *Spool) Release(log Log) { log.add(s.text()) }

func (s *Spool) text() string { return s.Clean(string(s.held)) }

// start returns the file for the program to write to, and a function to call when it has ended.
func (s *Spool) start(log *os.File) (output *os.File, drain func(), err error) {
	if output, err = memoryFile(); err != nil {
		return nil, nil, err
	}
	ended, drained := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(drained)
		s.pump(&follower{file: output, ended: ended}, log)
	}()
	return output, func() {
		close(ended)
		<-drained
		_ = output.Close()
	}, nil
}

func (s *Spool) pump(output io.Reader, log io.Writer) {
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadBytes('\n')
		s.holding = s.holding || !s.Passes(line)
		if !s.holding {
			// What the log cannot take is held too, and all that follows it.
			written, err := log.Write(line)
			line = line[written:]
			s.holding = err != nil
		}
		if len(s.held) > maxHeldBytes {
			_, newer, _ := bytes.Cut(s.held[len(s.held)/2:], []byte("\n"))
			s.held = bytes.Clone(newer)
		}
		s.held = append(s.held, line...)
		if err != nil {
			return
		}
	}
}

// follower reads a file as it grows, and frees what it has read.
type follower struct {
	file   *os.File
	offset int64
	ended  <-chan struct{}
}

func (f *follower) Read(p []byte) (int, error) {
	for last := false; ; {
		n, err := f.file.ReadAt(p, f.offset)
		if n > 0 {
			f.offset += int64(n)
			discard(f.file, f.offset)
			return n, nil
		}
		if last || !errors.Is(err, io.EOF) {
			return 0, err
		}
		select {
		case <-f.ended:
			last = true
		case <-time.After(spoolPoll):
		}
	}
}
