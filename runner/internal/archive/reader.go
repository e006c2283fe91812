package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// ErrForged is the error for an archive that no honest plan stage could have written beside its review.
var ErrForged = errors.New("the saved plans do not match the review that was approved; nothing was applied")

// Reader is an open archive.
type Reader struct {
	Index
	entries fs.FS
}

// NewReader reads the index of an open zip.
func NewReader(entries fs.FS) (*Reader, error) {
	data, err := fs.ReadFile(entries, IndexEntry)
	if err != nil {
		return nil, err
	}
	r := &Reader{entries: entries}
	if err := json.Unmarshal(data, &r.Index); err != nil {
		return nil, err
	}
	if r.Format != run.Format {
		return nil, fmt.Errorf("they have format %d and this program reads format %d; plan again", r.Format, run.Format)
	}
	return r, nil
}

// ReadFile returns a file's content.
func (r *Reader) ReadFile(file File) ([]byte, error) { return fs.ReadFile(r.entries, file.Hash) }

// Image returns the workdir that was saved for a configuration. Its files can be read while the zip is open.
func (r *Reader) Image(configPath string) (workdir.Image, error) {
	saved := r.Workdirs[configPath]
	if saved == nil || !belongsTo(saved.Spec, filepath.Dir(configPath)) {
		return workdir.Image{}, ErrForged
	}
	variables, err := r.readVariables(saved.Variables)
	if err != nil {
		return workdir.Image{}, err
	}
	return workdir.Image{
		Spec:      saved.Spec,
		Files:     r.open(saved.Files),
		Dirs:      saved.Dirs,
		Outside:   r.open(saved.Outside),
		Scripts:   r.open(saved.Scripts),
		Variables: variables,
		Secrets:   saved.Secrets,
	}, nil
}

// belongsTo reports whether a workdir is that of the unit, and lies in its cache or in the scratch directory.
func belongsTo(spec workdir.Spec, unitDir string) bool {
	inScratch := spec.Tree == ""
	inCache := strings.HasPrefix(filepath.Clean(spec.Tree), terragrunt.CacheDir+"/")
	return spec.UnitDir == unitDir && filepath.IsLocal(spec.Subdir) && (inScratch || inCache)
}

// readVariables refuses any option but -var, since these go to the apply unseen by the review.
func (r *Reader) readVariables(saved []Variables) ([]workdir.Variables, error) {
	var all []workdir.Variables
	for _, v := range saved {
		variables := workdir.Variables{Option: v.Option, IsJSON: v.JSON}
		if v.Option == "" {
			content, err := r.ReadFile(v.File)
			if err != nil {
				return nil, err
			}
			variables.Content = content
		} else if !option.Is(v.Option, "var") {
			return nil, ErrForged
		}
		all = append(all, variables)
	}
	return all, nil
}

func (r *Reader) open(saved map[string]File) map[string]module.File {
	files := map[string]module.File{}
	for name, file := range saved {
		files[name] = entry{reader: r, file: file}
	}
	return files
}

// entry is a module.File in an open archive.
type entry struct {
	reader *Reader
	file   File
}

func (e entry) Read() ([]byte, fs.FileMode, error) {
	content, err := e.reader.ReadFile(e.file)
	return content, e.file.Mode.Perm(), err
}
