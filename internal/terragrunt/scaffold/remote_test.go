package scaffold_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/helper"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sourcetest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

// TestMain lets the test's own program download archives for the gate.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "helper" {
		m.Run()
	} else if err := helper.Serve(context.Background(), os.Stdin, os.Stdout); err != nil {
		panic(err)
	}
}

// releases serves a repository with a commit for each tag, in which the module's one variable is named after it.
func releases(t *testing.T, tags ...string) string {
	t.Helper()
	dir := directory(t, files{"t/boilerplate.yml": "", "t/source.txt": "{{ .sourceUrl }}"})
	mcptest.Git(t, dir, "init", "--initial-branch=main")
	for _, tag := range append(tags, "") {
		mcptest.Write(t, dir, files{"m/main.tf": fmt.Sprintf("variable %q {}", "of-"+tag)})
		if mcptest.Commit(t, dir); tag != "" {
			mcptest.Git(t, dir, "tag", "--annotate", "--message=release", tag)
		}
	}
	return mcptest.ServeGit(t, dir)
}

func TestGitIsPinnedToTheNewestRelease(t *testing.T) {
	t.Parallel()
	repository := "git::" + releases(t, "v1.10.0", "v1.9.0", "v2.0.0-rc1", "20240101")
	newSite(t, nil, capability.HTTP).refuses(args{"source": repository + "//m", "output_folder": "a"}, "--allow=exec")

	s := newSite(t, nil, capability.Exec)
	for tag, arguments := range map[string]args{
		"v1.10.0":    {"source": repository + "//m"},
		"v1.9.0":     {"source": repository + "//m?ref=v1.9.0", "vars": args{"Ref": "main"}},
		"v2.0.0-rc1": {"source": repository + "//m", "vars": args{"Ref": "v2.0.0-rc1"}},
	} {
		arguments["output_folder"] = tag
		equal(t, []string{"of-" + tag}, s.scaffold(arguments).Todo)
		mcptest.Says(t, s.read(tag+"/terragrunt.hcl"), fmt.Sprintf(`"%s//m?ref=%s"`, repository, tag))
	}
	s.refuses(args{"source": repository + "//absent", "output_folder": "a"}, "absent?ref=v1.10.0")
	s.refuses(args{"source": repository + "//m", "output_folder": "a", "vars": []string{"Ref=1.10"}}, "put it in quotes")
	s.refuses(args{"source": repository + "//m", "output_folder": "a", "vars": args{"SourceUrlType": "ftp"}}, "git-https or git-ssh")

	s.scaffold(args{"source": repository + "//m", "template": repository + "//t", "output_folder": "ssh", "vars": args{"SourceUrlType": "git-ssh", "SourceGitSshUser": "me"}})
	equal(t, "git::ssh://me@127.0.0.1"+repository[strings.LastIndex(repository, "/"):]+"//m?ref=v1.10.0", s.read("ssh/source.txt"))

	untagged := "git::" + releases(t) + "//m"
	mcptest.Says(t, fmt.Sprint(s.scaffold(args{"source": untagged, "output_folder": "untagged"}).Degraded), "no release tag")
	mcptest.Says(t, s.read("untagged/terragrunt.hcl"), `"`+untagged+`"`)
}

func TestTerragruntPinsTheSameSource(t *testing.T) {
	t.Parallel()
	source := "git::" + releases(t, "v0.10.0", "v0.9.0") + "//m"
	s := newSite(t, files{"t/boilerplate.yml": "", "t/source.txt": "{{ .sourceUrl }}"}, capability.Exec)
	terragrunt(t, s.root+"/theirs", "scaffold", source, s.root+"//t")
	s.scaffold(args{"source": source, "template": "t", "output_folder": "ours"})
	equal(t, s.read("theirs/source.txt"), s.read("ours/source.txt"))
}

func TestTheCatalogCoversTheRepositoriesOfUnits(t *testing.T) {
	t.Parallel()
	listed, used := "git::"+releases(t, "v1.0.0", "v1.1.0"), "git::"+releases(t, "v2.0.0", "v3.0.0")
	content := files{"root.hcl": `catalog { urls = ["` + listed + `//m?ref=v1.0.0", "modules"] }`}
	for unit, source := range map[string]string{"a": listed + "//m", "b": used + "//m?ref=v2.0.0", "c": used + "//t", "d": "tfr://localhost/a/b/c"} {
		content[unit+"/terragrunt.hcl"] = `terraform { source = "` + source + `" }`
	}
	s := newSite(t, content, capability.Exec)
	got := s.catalog(nil)
	equal(t, []string{listed + "//m?ref=v1.0.0", s.root + "/modules//greeter", used + "//m?ref=v3.0.0", used + "//t?ref=v3.0.0"}, got.addresses())
	equal(t, component{Kind: "module", Title: "m", Source: used, Dir: "m", Version: "v3.0.0", Address: got.addresses()[2]}, got.Components[2])
	equal(t, 0, len(got.Failures))

	denied := newSite(t, content).catalog(nil)
	equal(t, []int{1, 2}, []int{denied.ComponentCount, len(denied.Failures)})
	mcptest.Says(t, fmt.Sprint(denied.Degraded), "--allow=exec")
}

func TestCredentialsInAnAddressAreUsedAndNotShown(t *testing.T) {
	t.Parallel()
	open, _ := url.Parse(releases(t, "v1.0.0"))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: open.Scheme, Host: open.Host})
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte("robot:hunter2")) {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="modules"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(guarded.Close)
	as := func(login string) string {
		return "git::" + strings.Replace(guarded.URL, "//", "//"+login, 1) + open.Path
	}
	admitted, refused := as("robot:hunter2@"), []string{as("robot:hunter3@"), as("hunter4@"), as("robot:hunter/5@"), as("robot:hunter?6@")}

	s := newSite(t, files{"root.hcl": `catalog { urls = ["` + admitted + `", "` + strings.Join(refused, `", "`) + `"] }`}, capability.Exec)
	got := s.catalog(nil)
	equal(t, []int{2, 4}, []int{got.ComponentCount, len(got.Failures)})
	made := s.scaffold(args{"source": admitted + "//m", "output_folder": "a"})
	mcptest.Says(t, s.read("a/terragrunt.hcl"), `"`+as("")+`//m?ref=v1.0.0"`)
	mcptest.Says(t, fmt.Sprint(made.Degraded), "without the credentials")
	shown := fmt.Sprint(got, made)
	for _, source := range refused {
		shown += s.Call("scaffold", args{"source": source + "//m", "output_folder": "b"}).Text
	}
	mcptest.Omits(t, shown, "hunter", "robot")
}

func TestAnArchiveNeedsHTTP(t *testing.T) {
	t.Parallel()
	archive := sourcetest.Zip(t, files{"top-1.0/main.tf": greeter})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	t.Cleanup(server.Close)
	arguments := args{"source": server.URL + "/m//*?archive=zip&signature=hunter2", "output_folder": "a"}
	newSite(t, nil, capability.Exec).refuses(arguments, "--allow=http")

	root := workTree(t, nil)
	grants := capability.Grants{Capabilities: []capability.Capability{capability.HTTP}}
	s := connect(t, root, newHost(t, local.Options{Root: root, Grants: grants, Helper: []string{os.Args[0], "helper"}}))
	equal(t, []string{"name"}, s.scaffold(arguments).Todo)
	mcptest.Says(t, s.read("a/terragrunt.hcl"), `"`+server.URL+`/m//*?archive=zip"`)
}
