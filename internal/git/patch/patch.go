// Package patch makes and applies the git diffs that carry an agent's edits
// between its work tree and a cluster. Git reads and writes the format, and
// refuses paths that leave the tree, pass through a link or enter .git.
package patch

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	// MaxBytes bounds a patch.
	MaxBytes = 2 << 20
	// maxFileBytes bounds the files behind one, whose binary parts are compressed.
	maxFileBytes = 64 << 20
)

var (
	binaryHunk = regexp.MustCompile(`(?m)^(?:literal|delta) (\d+)$`)
	fileHeader = regexp.MustCompile(`^diff --git .* "?b/(.*?)"?\n`)
)

// Clean returns the patch as git wrote it, whatever an editor or a client made
// of its ends, and refuses one that is too large. A blank patch becomes empty.
func Clean(text string) (string, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	// Git ends its own lines in LF, also in the diff of a CRLF file.
	if strings.Count(text, "\n") == strings.Count(text, "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if len(text) > MaxBytes {
		return "", tooLarge(text)
	}
	room := maxFileBytes
	for _, hunk := range binaryHunk.FindAllStringSubmatch(text, -1) {
		size, err := strconv.Atoi(hunk[1])
		room -= size
		if err != nil || room < 0 {
			return "", fmt.Errorf("the patch's binary files are over the limit of %d MiB; push them instead", maxFileBytes>>20)
		}
	}
	return text, nil
}

func tooLarge(text string) error {
	var largest string
	for _, section := range sections(text) {
		if len(section) > len(largest) {
			largest = section
		}
	}
	header, _, _ := strings.Cut(largest, "\n")
	return fmt.Errorf("the patch has %d bytes, and the limit is %d MiB; push some of it, or leave out large files "+
		"(the largest part is %.200q)", len(text), MaxBytes>>20, header)
}

// Summary names the first files of a patch that git made.
func Summary(text string) string {
	const most = 10
	all := sections(text)
	var names []string
	for _, section := range all[:min(len(all), most)] {
		if header := fileHeader.FindStringSubmatch(section); header != nil {
			names = append(names, header[1])
		}
	}
	if len(all) > most {
		names = append(names, fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(names, ", ")
}

// sections splits a patch before each file. No line of content starts like a header.
func sections(text string) (all []string) {
	for text != "" {
		end := strings.Index(text, "\ndiff --git ") + 1
		if end == 0 {
			end = len(text)
		}
		all = append(all, text[:end])
		text = text[end:]
	}
	return all
}

// explain turns git's refusal of a patch into a cause. otherwise is the next step for a patch that only does not fit.
func explain(err error, otherwise string) error {
	refusal, ok := errors.AsType[*gitError](err)
	switch {
	case !ok:
		return err
	case refusal.failed.Says("invalid path", "beyond a symbolic link"):
		return fmt.Errorf("the patch names a path in .git, outside the repository or behind a symbolic link (%s); "+
			"give real paths from the repository's top", refusal.cause())
	case refusal.failed.Says("No valid patches", "unrecognized input", "corrupt", "without header", "lacks filename", "without full index"):
		return fmt.Errorf("the patch is not a whole git diff (%s); give the output of `git diff --binary`", refusal.cause())
	}
	return fmt.Errorf("the patch does not apply (%s); %s", refusal.cause(), otherwise)
}
