package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Image is all that it takes to make a workdir again, in another pod.
type Image struct {
	Spec
	// Files are those in the tree, by slash path.
	Files map[string]module.File
	// Dirs are the directories in the tree that hold no file.
	Dirs []string
	// Outside are the files that generate blocks wrote outside the tree, by absolute path.
	Outside map[string]module.File
	// Scripts are those that the apply's hooks run from outside the tree, by absolute path.
	Scripts map[string]module.File
	// Variables are the plan's -var and -var-file options, in their order.
	Variables []Variables
	// Secrets are those in all of the above, which the apply must mask and cannot know.
	Secrets []string
}

// Export returns the workdir's image, for an apply stage that runs the command.
func (w *Workdir) Export(command string) (Image, error) {
	files, err := w.filesToSave()
	if err != nil {
		return Image{}, err
	}
	dirs, err := w.emptyDirs()
	if err != nil {
		return Image{}, err
	}
	hooks := append(w.Rules.HooksFor(rules.ApplyCommands(command)...), w.ReadingHooks()...)
	image := Image{
		Spec:      w.Spec,
		Files:     files,
		Dirs:      dirs,
		Outside:   w.outside,
		Scripts:   w.scriptsOutside(hooks),
		Variables: w.given,
		Secrets:   w.host.Gate.SecretsIn(fmt.Sprint(w.Inputs, w.Rules, w.BackendSettings, w.generated)),
	}
	image.Inputs = w.inputsInEffect()
	return image, nil
}

// filesToSave returns what we and the plan wrote in the tree, and the lock file and the modules that init added.
func (w *Workdir) filesToSave() (map[string]module.File, error) {
	carried, err := w.Carried()
	if err != nil {
		return nil, err
	}
	// A module's branch may move before the apply.
	modules, err := w.installedModuleFiles()
	if err != nil {
		return nil, err
	}
	lockFile := path.Join(w.Subdir, module.LockFile)
	files := map[string]module.File{}
	for _, name := range slices.Concat(carried, w.written, []string{lockFile}, modules) {
		// A hook may have removed a file.
		if file := filepath.Join(w.TreeDir(), name); fspath.IsRegular(file) {
			files[name] = module.OnDisk(file)
		}
	}
	return files, nil
}

func (w *Workdir) installedModuleFiles() ([]string, error) {
	var names []string
	modules := path.Join(w.Subdir, tofu.DataDir, "modules")
	err := fs.WalkDir(os.DirFS(w.TreeDir()), modules, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		names = append(names, name)
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return names, err
}

// emptyDirs lists the directories in the workdir's tree that hold nothing.
func (w *Workdir) emptyDirs() ([]string, error) {
	var empty []string
	err := fs.WalkDir(os.DirFS(w.TreeDir()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// The walk visits what a directory holds right after it.
		if last := len(empty) - 1; last >= 0 && empty[last] == path.Dir(name) {
			empty = empty[:last]
		}
		if !entry.IsDir() {
			return nil
		}
		if entry.Name() == tofu.DataDir {
			return fs.SkipDir
		}
		empty = append(empty, name)
		return nil
	})
	return empty, err
}

// scriptsOutside returns the repository's code that the hooks name and the tree does not hold.
func (w *Workdir) scriptsOutside(hooks []rules.BoundHook) map[string]module.File {
	scripts := map[string]module.File{}
	for _, h := range hooks {
		for _, file := range w.codeOfHook(h) {
			if capability.Within(w.host.workTree(), file) && !capability.Within(w.TreeDir(), file) {
				scripts[file] = module.OnDisk(file)
			}
		}
	}
	return scripts
}

// inputsInEffect leaves out an input that the environment overrode here, since the apply's may lack that variable.
// A pinned input stays: it has the environment's value already.
func (w *Workdir) inputsInEffect() map[string]string {
	inputs := maps.Clone(w.Inputs)
	maps.DeleteFunc(inputs, func(name, _ string) bool {
		_, overridden := w.host.Gate.LookupEnv(rules.InputPrefix + name)
		return overridden && !slices.Contains(w.Pinned, name)
	})
	return inputs
}
