package required

import (
	"runtime"
	"testing"
	"weak"
)

// watchedFiles counts the contents that are still held when a later file is read.
type watchedFiles struct {
	given []weak.Pointer[byte]
	held  int
}

func (*watchedFiles) ReadDir(string) ([]string, error) {
	return []string{"a.tf", "b.tf", "c.tf"}, nil
}

func (w *watchedFiles) ReadFile(string) ([]byte, error) {
	runtime.GC()
	for _, content := range w.given {
		if content.Value() != nil {
			w.held++
		}
	}
	content := []byte(`resource "aws_s3_bucket" "logs" { bucket = "logs" }`)
	w.given = append(w.given, weak.Make(&content[0]))
	return content, nil
}

func TestAModuleIsParsedOneFileAtATime(t *testing.T) {
	files := &watchedFiles{}
	found, err := readModule(files, ".")
	if err != nil || len(found.named) != 1 {
		t.Fatalf("got %v, %v; want one provider", found.named, err)
	}
	if files.held > 0 {
		t.Errorf("an earlier file was still held %d times", files.held)
	}
}
