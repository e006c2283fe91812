package archive

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// Writer fills an archive.
type Writer struct {
	Index
	zip *zip.Writer
	// stored holds the hashes of the files in the zip.
	stored map[string]bool
}

// Write creates an archive at the path, and lets fill add to it.
func Write(path string, fill func(*Writer) error) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	w := &Writer{
		Index:  Index{Format: run.Format, Workdirs: map[string]*Workdir{}},
		zip:    zip.NewWriter(file),
		stored: map[string]bool{},
	}
	if err := fill(w); err != nil {
		return err
	}
	index, err := w.zip.Create(IndexEntry)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(index).Encode(w.Index), w.zip.Close(), file.Close())
}

// AddUnit lists a unit whose plan and workdirs are in the archive.
func (w *Writer) AddUnit(unit Unit) { w.Units = append(w.Units, unit) }

// AddFile stores a file.
func (w *Writer) AddFile(file module.File) (File, error) {
	content, mode, err := file.Read()
	if err != nil {
		return File{}, err
	}
	return w.addContent(content, mode)
}

// AddWorkdir saves a workdir for an apply stage that runs the command, unless its configuration has one already.
func (w *Writer) AddWorkdir(configPath string, dir *workdir.Workdir, command string) error {
	if w.Workdirs[configPath] != nil {
		return nil
	}
	image, err := dir.Export(command)
	if err != nil {
		return err
	}
	return w.addImage(configPath, image)
}

func (w *Writer) addImage(configPath string, image workdir.Image) (err error) {
	saved := &Workdir{Spec: image.Spec, Dirs: image.Dirs, Secrets: image.Secrets}
	if saved.Files, err = w.addFiles(image.Files); err != nil {
		return err
	}
	if saved.Outside, err = w.addFiles(image.Outside); err != nil {
		return err
	}
	if saved.Scripts, err = w.addFiles(image.Scripts); err != nil {
		return err
	}
	if saved.Variables, err = w.addVariables(image.Variables); err != nil {
		return err
	}
	w.Workdirs[configPath] = saved
	return nil
}

func (w *Writer) addFiles(files map[string]module.File) (map[string]File, error) {
	saved := map[string]File{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := w.AddFile(files[name])
		if err != nil {
			return nil, err
		}
		saved[name] = file
	}
	return saved, nil
}

func (w *Writer) addVariables(given []workdir.Variables) ([]Variables, error) {
	var all []Variables
	for _, v := range given {
		saved := Variables{Option: v.Option, JSON: v.IsJSON}
		if v.Option == "" {
			file, err := w.addContent(v.Content, 0o600)
			if err != nil {
				return nil, err
			}
			saved.File = file
		}
		all = append(all, saved)
	}
	return all, nil
}

func (w *Writer) addContent(content []byte, mode fs.FileMode) (File, error) {
	file := File{Hash: strings.TrimPrefix(run.Hash(content), "sha256:"), Mode: mode}
	return file, w.store(file.Hash, content)
}

func (w *Writer) store(hash string, content []byte) error {
	if w.stored[hash] {
		return nil
	}
	w.stored[hash] = true
	entry, err := w.zip.Create(hash)
	if err != nil {
		return err
	}
	_, err = entry.Write(content)
	return err
}

// CopyWorkdir takes over a workdir that another archive has, unless its configuration has one already.
func (w *Writer) CopyWorkdir(from *Reader, configPath string) error {
	if w.Workdirs[configPath] != nil {
		return nil
	}
	saved := from.Workdirs[configPath]
	w.Workdirs[configPath] = saved
	var err error
	for _, files := range []map[string]File{saved.Files, saved.Scripts, saved.Outside} {
		for _, file := range files {
			err = errors.Join(err, w.CopyFile(from, file))
		}
	}
	for _, variables := range saved.Variables {
		err = errors.Join(err, w.CopyFile(from, variables.File))
	}
	return err
}

// CopyFile takes over a file of another archive. The zero File is none.
func (w *Writer) CopyFile(from *Reader, file File) error {
	if file.Hash == "" || w.stored[file.Hash] {
		return nil
	}
	content, err := from.ReadFile(file)
	if err != nil {
		return err
	}
	return w.store(file.Hash, content)
}
