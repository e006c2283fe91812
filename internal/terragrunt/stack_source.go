package terragrunt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
)

const (
	maxSourceFiles  = 100_000
	maxSourceDepth  = 32
	maxFetchedBytes = 64 << 20
)

// sourceTree is where a source's files come from.
type sourceTree interface {
	// open returns the file at path, or else the names in that directory.
	open(path string) (*generatedFile, []string, error)
}

// listSource returns the files that a component gets from its source, by relative path.
func (ev *evaluation) listSource(a address, dir string) (map[string]*generatedFile, error) {
	switch {
	case a.local() && ev.checkRead(dir) == nil && !ev.view.isDir(dir):
		return nil, fmt.Errorf("there is no directory %s.%s", dir, ev.nearPath(dir))
	case a.local():
		return listTree(localTree{ev.Evaluator}, dir)
	case strings.HasPrefix(a.root, "git::"):
		return ev.listGitSource(a)
	case strings.HasPrefix(a.root, "oci://"):
		return nil, fmt.Errorf("the source belongs to the oci experiment, which is %w", ErrNotSupported)
	}
	scheme, _, _ := strings.Cut(a.root, ":")
	return nil, fmt.Errorf("fetching %s sources is %w: use a local directory or git", scheme, ErrNotSupported)
}

// notCopied are what tools keep in a directory for themselves.
var notCopied = []string{".git", ".terraform", CacheDir, GeneratedDir, manifestFile}

// listTree follows symlinks, as Terragrunt's copy does.
func listTree(tree sourceTree, top string) (map[string]*generatedFile, error) {
	files, visited := map[string]*generatedFile{}, 0
	var visit func(name string, depth int) error
	visit = func(name string, depth int) error {
		if visited++; visited > maxSourceFiles {
			return fmt.Errorf("the limit is %d files in the source %s", maxSourceFiles, top)
		}
		if depth > maxSourceDepth {
			return fmt.Errorf("%s is more than %d directories deep: look for a symlink loop", filepath.Join(top, name), maxSourceDepth)
		}
		f, children, err := tree.open(filepath.Join(top, name))
		if f != nil {
			files[name] = f
		}
		for i := 0; i < len(children) && err == nil; i++ {
			if !slices.Contains(notCopied, children[i]) {
				err = visit(filepath.Join(name, children[i]), depth+1)
			}
		}
		return err
	}
	return files, visit(".", 0)
}

type localTree struct{ *Evaluator }

func (t localTree) open(path string) (*generatedFile, []string, error) {
	if err := t.checkRead(path); err != nil {
		return nil, nil, err
	}
	if f, _ := t.view.file(path); f != nil {
		return f, nil, nil
	}
	switch mode, err := t.view.stat(path); {
	case err != nil:
		return nil, nil, err
	case mode.IsDir():
		names, err := t.view.readDir(path)
		return nil, names, err
	case mode.IsRegular():
		return &generatedFile{source: path, mode: mode.Perm()}, nil, nil
	}
	return nil, nil, fmt.Errorf("%s is not a regular file", path)
}

// fetchedTree reads a checkout into memory. No symlink leads out of an os.Root.
type fetchedTree struct {
	root  *os.Root
	bytes int64
}

func (t *fetchedTree) open(path string) (*generatedFile, []string, error) {
	info, err := t.root.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if info.IsDir() {
		entries, err := fs.ReadDir(t.root.FS(), path)
		names := make([]string, len(entries))
		for i, entry := range entries {
			names[i] = entry.Name()
		}
		return nil, names, err
	}
	if t.bytes += info.Size(); t.bytes > maxFetchedBytes {
		return nil, nil, fmt.Errorf("the limit is %d MiB in a source from git: name a directory after //", maxFetchedBytes>>20)
	}
	content, err := t.root.ReadFile(path)
	return &generatedFile{content: content, mode: info.Mode().Perm()}, nil, err
}

// listGitSource fetches one commit into a temporary directory, which is gone when it returns.
func (ev *evaluation) listGitSource(a address) (map[string]*generatedFile, error) {
	if err := ev.opts.Gate.Require(capability.Exec, "fetching a source with git"); err != nil {
		return nil, err
	}
	remote, ref, err := ev.gitRemote(a)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mcpenv-source-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// The repository lies apart, so that no symlink in the checkout leads to it.
	checkout := filepath.Join(dir, "checkout")
	if err := os.Mkdir(checkout, 0o700); err != nil {
		return nil, err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--", remote, ref},
		{"checkout", "--quiet", "--force", "FETCH_HEAD"},
	} {
		if err := ev.git(filepath.Join(dir, "git"), checkout, args); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return listTree(&fetchedTree{root: root}, a.subdir)
}

func (ev *evaluation) gitRemote(a address) (remote, ref string, err error) {
	query, err := url.ParseQuery(a.query)
	if err != nil {
		return "", "", fmt.Errorf("the query of the source: %w", err)
	}
	if ref = cmp.Or(query.Get("ref"), "HEAD"); strings.ContainsAny(ref, ":* ") || strings.ContainsAny(ref[:1], "-+^") {
		return "", "", fmt.Errorf("%q is not a git ref", ref)
	}
	remote = strings.TrimPrefix(a.root, "git::")
	if path := strings.TrimPrefix(remote, "file://"); filepath.IsAbs(path) {
		// Git gets the path that was checked, and no URL that it would decode.
		path = resolveLinks(filepath.Clean(path))
		// Git follows links and alternates by itself, so a repository that the work tree holds could lead anywhere.
		if err := ev.checkRead(filepath.Join(path, ".git")); err != nil {
			return "", "", fmt.Errorf("a repository on this machine must lie outside the work tree, under --allow-read: %w", err)
		}
		if !exists(path) {
			return "", "", fmt.Errorf("there is no repository at %s", path)
		}
		return path, ref, nil
	}
	parsed, err := url.Parse(remote)
	if err != nil || !slices.Contains([]string{"https", "http", "ssh", "git"}, parsed.Scheme) {
		return "", "", errors.New("a git source must be an https, http, ssh or git URL, or an absolute path")
	}
	if password, ok := parsed.User.Password(); ok {
		ev.opts.Gate.Conceal(password)
	}
	return remote, ref, nil
}

func (ev *evaluation) git(repository, checkout string, args []string) error {
	cmd, err := ev.opts.Gate.Tool(ev.ctx, "git", append([]string{
		"--git-dir", repository, "--work-tree", checkout, "-c", "core.hooksPath=" + os.DevNull,
	}, args...)...)
	if err != nil {
		return err
	}
	// A server started by a git hook inherits the hook's index.
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "GIT_INDEX_FILE=") })
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	cmd.Dir, cmd.WaitDelay = checkout, time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %.300s", args[0], err, ev.opts.Gate.Mask(strings.Join(strings.Fields(string(out)), " ")))
	}
	return nil
}
