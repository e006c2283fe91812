package runner

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// An archive is a zip of index.json and of files named by their hash, so that
// a module which many units share is stored once.
const indexEntry = "index.json"

type index struct {
	Format int         `json:"format"`
	Units  []savedUnit `json:"units"`
	// Workdirs holds those of the units and of their dependencies, by configuration file.
	Workdirs map[string]*workdir `json:"workdirs"`
}

// savedUnit is a unit that an approval applies.
type savedUnit struct {
	Path       string `json:"path"`
	ConfigPath string `json:"config_path"`
	// After holds the paths of the saved units that are applied first.
	After    []string      `json:"after,omitempty"`
	Plan     savedFile     `json:"plan"`
	Consumed []consumption `json:"consumed,omitempty"`
	// Secrets are those in the plan, which the apply must mask and cannot know.
	// The plan identity's other secrets are not passed on.
	Secrets []string `json:"secrets,omitempty"`
}

type savedFile struct {
	Hash string      `json:"hash"`
	Mode fs.FileMode `json:"mode"`
}

// archivedFile is a savedFile in an open archive.
type archivedFile struct {
	savedFile
	archive fs.FS
}

func (f archivedFile) read() ([]byte, fs.FileMode, error) {
	content, err := fs.ReadFile(f.archive, f.Hash)
	return content, f.Mode.Perm(), err
}

type archiveWriter struct {
	*step
	zip    *zip.Writer
	index  index
	stored map[string]bool
}

// writeArchive creates the step's archive, and lets fill add to it.
func (s *step) writeArchive(fill func(*archiveWriter) error) error {
	file, err := os.OpenFile(filepath.Join(s.out, run.PlansArtifact), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	a := &archiveWriter{
		step: s, zip: zip.NewWriter(file), stored: map[string]bool{},
		index: index{Format: run.Format, Workdirs: map[string]*workdir{}},
	}
	if err := fill(a); err != nil {
		return err
	}
	entry, err := a.zip.Create(indexEntry)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(entry).Encode(a.index), a.zip.Close(), file.Close())
}

func (a *archiveWriter) addFile(source string) (savedFile, error) {
	content, mode, err := moduleFile{source: source}.read()
	if err != nil {
		return savedFile{}, err
	}
	return a.addContent(content, mode)
}

func (a *archiveWriter) addContent(content []byte, mode fs.FileMode) (savedFile, error) {
	saved := savedFile{Hash: strings.TrimPrefix(run.Hash(content), "sha256:"), Mode: mode}
	return saved, a.store(saved.Hash, content)
}

func (a *archiveWriter) store(hash string, content []byte) error {
	if a.stored[hash] {
		return nil
	}
	a.stored[hash] = true
	entry, err := a.zip.Create(hash)
	if err == nil {
		_, err = entry.Write(content)
	}
	return err
}

// addWorkdir saves what we and the plan wrote there, and the lock file and the
// modules that init added: a module's branch may move before the apply.
func (a *archiveWriter) addWorkdir(configPath string, w *workdir, command string) error {
	if a.index.Workdirs[configPath] != nil {
		return nil
	}
	tree := a.treeOf(w)
	names, err := a.carried(w)
	if err != nil {
		return err
	}
	names = append(append(names, w.written...), path.Join(w.Subdir, lockFile))
	err = fs.WalkDir(os.DirFS(tree), path.Join(w.Subdir, tofu.DataDir, "modules"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		names = append(names, name)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	w.Files, w.Scripts = map[string]savedFile{}, map[string]savedFile{}
	for _, name := range names {
		// A hook may have removed a file.
		if file := filepath.Join(tree, name); isRegular(file) {
			if w.Files[name], err = a.addFile(file); err != nil {
				return err
			}
		}
	}
	if w.Dirs, err = a.emptyDirs(w); err != nil {
		return err
	}
	w.Outside = map[string]savedFile{}
	for file, content := range w.outside {
		if w.Outside[file], err = a.addContent(content, 0o644); err != nil {
			return err
		}
	}
	for _, file := range a.scripts(w, append(a.hooks(w, applyCommands(command)...), a.readingHooks(w)...)) {
		if w.Scripts[file], err = a.addFile(file); err != nil {
			return err
		}
	}
	w.Secrets = a.Gate.SecretsIn(fmt.Sprint(w.Inputs, w.Rules, w.BackendSettings, w.generated))
	a.index.Workdirs[configPath] = w
	return a.addVariables(w)
}

func readIndex(archive fs.FS) (*index, error) {
	data, err := fs.ReadFile(archive, indexEntry)
	if err != nil {
		return nil, err
	}
	var idx index
	if err := json.Unmarshal(data, &idx); err != nil {
		return nil, err
	}
	if idx.Format != run.Format {
		return nil, fmt.Errorf("they have format %d and this program reads format %d; plan again", idx.Format, run.Format)
	}
	return &idx, nil
}
