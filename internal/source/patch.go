package source

import "io/fs"

// File is a regular file that a patch creates or changes.
type File struct {
	Content []byte
	Mode    fs.FileMode
}
