package repository

import "github.com/mcpenv/mcpenv/internal/git/patch"

// File is a regular file that a patch creates or changes.
type File = patch.File
