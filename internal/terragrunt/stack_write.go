package terragrunt

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// manifestFile lists what a generation put in a directory, so that the next can remove what the source has lost.
const manifestFile = ".terragrunt-stack-manifest"

var stateFile = regexp.MustCompile(`\.tfstate((\.\d+)?\.backup)?$`)

// holdsState reports whether a file, by its path in a unit, is local state or may lie beside some.
func holdsState(name string) bool {
	parts := strings.Split(name, string(filepath.Separator))
	return stateFile.MatchString(name) || slices.Contains(parts, CacheDir) || slices.Contains(parts, ".terraform")
}

// staleFiles returns the files in c's manifests that c no longer has.
func (e *Evaluator) staleFiles(c *component) []string {
	var stale []string
	seen := map[string]bool{}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		manifest := filepath.Join(c.dir, dirs[0], manifestFile)
		if !exists(manifest) {
			continue
		}
		content, _ := e.ReadFile(manifest) // with no list, nothing is removed
		for _, entry := range DecodeManifest(content) {
			name, err := filepath.Rel(c.dir, entry.Path)
			isInside := err == nil && filepath.IsLocal(name)
			if !isInside || holdsState(name) || seen[name] {
				continue
			}
			seen[name] = true
			if entry.IsDir {
				dirs = append(dirs, name)
			} else if c.files[name] == nil {
				stale = append(stale, name)
			}
		}
	}
	return stale
}

// WriteStack puts on disk what a stack and the stacks in it generate. If one of
// them has an error it writes nothing. It never removes or replaces local
// state, a cache, or a unit that the stack no longer declares.
func (e *Evaluator) WriteStack(ctx context.Context, stackFile string) error {
	if _, err := e.members(ctx, stackFile); err != nil {
		return err
	}
	s, _ := e.generate(ctx, stackFile) // members has given the error
	root, err := os.OpenRoot(filepath.Dir(stackFile))
	if err != nil {
		return err
	}
	defer root.Close()
	for _, c := range s.components {
		if err := errors.Join(ctx.Err(), e.writeComponent(root, c)); err != nil {
			return fmt.Errorf("generate %s: %w", c.dir, err)
		}
		if c.files[StackFile] != nil {
			if err := e.WriteStack(ctx, filepath.Join(c.dir, StackFile)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Evaluator) writeComponent(stackRoot *os.Root, c *component) error {
	rel, err := filepath.Rel(stackRoot.Name(), c.dir)
	if err != nil {
		return err
	}
	if err := stackRoot.MkdirAll(rel, 0o755); err != nil {
		return err
	}
	root, err := stackRoot.OpenRoot(rel)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := c.removeStale(root); err != nil {
		return err
	}
	var listed []string
	for _, name := range sortedKeys(c.files) {
		if holdsState(name) {
			// State is never replaced, and is left out of the manifest so that it is never removed.
			if _, err := root.Lstat(name); err == nil {
				continue
			}
		} else {
			listed = append(listed, filepath.Join(c.dir, name))
		}
		if err := e.writeFile(root, name, c.files[name]); err != nil {
			return err
		}
	}
	return e.writeFile(root, manifestFile, &generatedFile{content: EncodeManifest(listed), mode: 0o644})
}

func (c *component) removeStale(root *os.Root) error {
	for _, name := range c.stale {
		// Through a link, the name might be that of state.
		dir := filepath.Join(c.dir, filepath.Dir(name))
		if resolveLinks(dir) != dir {
			continue
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// writeFile replaces a file whole: another run may be reading it, and it may be a link to a shared store.
func (e *Evaluator) writeFile(root *os.Root, name string, f *generatedFile) error {
	if f.values != nil {
		return errors.New("some values are unknown")
	}
	var content io.Reader = bytes.NewReader(f.content)
	if f.source != "" {
		if err := e.checkRead(f.source); err != nil {
			return err
		}
		source, err := os.Open(f.source)
		if err != nil {
			return err
		}
		defer source.Close()
		content = source
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".mcpenv-"+rand.Text())
	out, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	err = errors.Join(err, out.Close())
	if err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	return nil
}
