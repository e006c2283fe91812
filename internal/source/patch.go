package source

import "github.com/mcpenv/mcpenv/internal/patch"

// File is a regular file that a patch creates or changes.
type File = patch.File
