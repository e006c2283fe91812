package operatortest

import (
	"encoding/json"
	"strings"
	"sync"
)

// logBuffer holds what the controllers log, a line of JSON for each record.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Logs returns what the controllers have logged about the site's objects, oldest first.
func (s *Site) Logs() []map[string]any {
	var records []map[string]any
	for line := range strings.Lines(s.log.String()) {
		var record map[string]any
		s.Must(json.Unmarshal([]byte(line), &record))
		if record["namespace"] == s.Namespace {
			records = append(records, record)
		}
	}
	return records
}
