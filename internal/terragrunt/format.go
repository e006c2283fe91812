package terragrunt

import (
	"bytes"
	"fmt"
	"io"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// maxPadding bounds the spaces that formatting could add.
const maxPadding = 1 << 30

// Format returns what from holds, and that as `terragrunt hcl fmt` would write it. name is for the errors.
func Format(name string, from io.Reader) (before, after []byte, err error) {
	if before, err = io.ReadAll(io.LimitReader(from, maxFileBytes+1)); err != nil {
		return nil, nil, err
	}
	if len(before) > maxFileBytes {
		return nil, nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	// Each line can be indented, and aligned with the longest.
	var lines, longest int64
	for line := range bytes.Lines(before) {
		lines++
		longest = max(longest, int64(len(line)))
	}
	if lines*longest > maxPadding {
		return nil, nil, fmt.Errorf("%s is too large to align: the limit for its lines times its longest line is %d GiB; move the long value to a file", name, maxPadding>>30)
	}
	if _, diags := parseBody(name, before); diags != nil {
		return nil, nil, diags
	}
	return before, hclwrite.Format(before), nil
}
