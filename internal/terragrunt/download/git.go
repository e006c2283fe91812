package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
)

var (
	// notARef matches what git would read as an option, a refspec, a pattern or a revision.
	notARef = regexp.MustCompile(`^[-+]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{`)
	commit  = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)
	// ofAnotherRepository matches what a server inherits when a git hook starts it.
	ofAnotherRepository = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)=`)
)

// remoteProtocols are those that a submodule may use. Others run commands or read this machine.
const remoteProtocols = "https:http:ssh:git"

// clone puts the files of one commit, and of its submodules, in dir.
func clone(ctx context.Context, gate *capability.Gate, u url.URL, dir string) error {
	query := u.Query()
	ref := cmp.Or(query.Get("ref"), "HEAD")
	switch {
	case notARef.MatchString(ref):
		return fmt.Errorf("%q is not a git ref; name a branch, a tag or a commit", ref)
	case query.Has("sshkey"):
		return errors.New("a key may not stand in the address; remove sshkey, and " + gate.LoginRemedy())
	}
	r, err := newWorkTree(gate, u, dir)
	if err != nil {
		return err
	}
	if err := r.git(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	revision := "FETCH_HEAD"
	err = r.git(ctx, "fetch", "--quiet", "--depth=1", "--no-tags", "--", "origin", ref)
	if err != nil && commit.MatchString(ref) {
		// An abbreviated commit is found only in the history, and so is any on an old server.
		revision, err = ref, r.git(ctx, "fetch", "--quiet", "--tags", "--", "origin", "refs/heads/*:refs/remotes/origin/*")
	}
	if err != nil {
		return fmt.Errorf("%w; check the address and its ref, and if the repository is private, %s", err, gate.LoginRemedy())
	}
	if err := r.git(ctx, "checkout", "--quiet", "--force", "--detach", revision, "--"); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); err == nil {
		r.protocols = remoteProtocols
		if err := r.git(ctx, "submodule", "--quiet", "update", "--init", "--recursive", "--checkout"); err != nil {
			return err
		}
	}
	return removeRepositories(dir)
}

// workTree is a new clone.
type workTree struct {
	gate      *capability.Gate
	dir       string
	protocols string
	env       []string
}

func newWorkTree(gate *capability.Gate, u url.URL, dir string) (*workTree, error) {
	r := &workTree{gate: gate, dir: dir, protocols: remoteProtocols}
	u.RawQuery, u.Fragment = "", ""
	logins := gate.Logins()
	if password, ok := u.User.Password(); ok && u.Scheme != "ssh" {
		// In the URL, it would show in the arguments of git's transport.
		login, _ := logins.For(u.String())
		login.Username, login.Password, login.Problem, u.User = u.User.Username(), password, "", nil
		login.URL = u.String()
		logins = slices.Insert(slices.Clone(logins), 0, login)
	}
	if login, _ := logins.For(u.String()); login.Problem != "" {
		return nil, errors.New(login.Problem)
	}
	remote, err := u.String(), error(nil)
	switch {
	case u.Scheme == "file":
		r.protocols = "file"
		remote, err = localRepository(gate, u.Path)
	case !slices.Contains(strings.Split(remoteProtocols, ":"), u.Scheme) || u.Hostname() == "" || strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-"):
		err = errors.New("a git source must be an https, http, ssh or git URL, or a path")
	}
	if err != nil {
		return nil, err
	}
	r.env, err = loginVariables(gate, logins, filepath.Dir(dir), setting{"remote.origin.url", remote}, setting{"core.hooksPath", os.DevNull})
	return r, errors.Join(err, os.Mkdir(dir, 0o700))
}

// localRepository returns the path that was checked, for git to get no URL that it would decode.
func localRepository(gate *capability.Gate, path string) (string, error) {
	// Git follows links and alternates by itself, so a repository that the work tree holds could lead anywhere.
	for _, name := range []string{filepath.Join(path, ".git"), path} {
		if err := gate.CheckRead(name); err != nil {
			return "", fmt.Errorf("a repository on this machine must lie outside the work tree, under --allow-read: %w", err)
		}
	}
	resolved, err := filepath.EvalSymlinks(filepath.Clean(path))
	if err != nil {
		return "", fmt.Errorf("there is no repository at %s", path)
	}
	return resolved, nil
}

func (r *workTree) git(ctx context.Context, args ...string) error {
	_, err := r.output(ctx, args...)
	return err
}

func (r *workTree) output(ctx context.Context, args ...string) (string, error) {
	cmd, err := r.gate.Tool(ctx, "git", args...)
	if err != nil {
		return "", err
	}
	cmd.Dir = r.dir
	cmd.Env = slices.Concat(slices.DeleteFunc(cmd.Env, ofAnotherRepository.MatchString), r.env, []string{"GIT_ALLOW_PROTOCOL=" + r.protocols})
	// In a session of its own git has no terminal to prompt on, and its transport can be stopped with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.CombinedOutput()
	// An ssh that shares its connection stays behind, and holds the pipe.
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return string(out), nil
	}
	said := strings.Join(strings.Fields(userinfo.ReplaceAllString(r.gate.Mask(string(out)), "$1")), " ")
	// The cause comes last. It is quoted because a server wrote part of it.
	return "", fmt.Errorf("git %s: %w: %q", args[0], err, said[max(0, len(said)-400):])
}

// removeRepositories leaves only the files, so that no symlink leads into a .git.
func removeRepositories(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return err
		}
		if err := root.RemoveAll(name); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
