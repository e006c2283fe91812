package workload

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

func TestCloneNameIsGits(t *testing.T) {
	announced := regexp.MustCompile(`Cloning into '(.*)'\.\.\.`)
	urls := []string{"https://example.com", "https://example.com:8443", "https://example.com:8443/", "ssh://git@example.com:22/.git", "ssh://a@b@example.com", "ssh://[::1]:22"}
	for _, host := range []string{"https://example.com:8443", "ssh://git@example.com"} {
		for _, path := range []string{
			"infra", "infra.git", "org/infra.git/", "org/infra///", "infra/.git", "infra//.git/", "infra.git/.git", "infra.git.git", "infra.GIT", ".infra",
			"org/project/_git/My%20Repo", "~me/infra.git", "v1/repos/infra.bundle", "a:b.git", "infra:22", "a@b/c@d.git", "infra.git?x=1", "infra#main", "prüf", "git", "-x",
		} {
			urls = append(urls, host+"/"+path)
		}
	}
	for _, url := range urls {
		// With no protocol allowed, git says where it would clone to and contacts nobody.
		clone := exec.CommandContext(t.Context(), "git", "clone", "--template=", "--", url)
		clone.Dir, clone.Env = t.TempDir(), append(os.Environ(), "GIT_ALLOW_PROTOCOL=none", "LC_ALL=C")
		said, _ := clone.CombinedOutput()
		if want := announced.FindSubmatch(said); want == nil || string(want[1]) != CloneName(url) {
			t.Errorf("%s gives %q, but git says: %s", url, CloneName(url), said)
		}
	}
}

func TestAURLThatNamesNoDirectoryGetsTheFixedName(t *testing.T) {
	for _, path := range []string{"..", "a/.", "...git", ".git.git", "a/b:", "a\x01b", strings.Repeat("a", 256)} {
		if got := CloneName("https://example.com/" + path); got != "repository" {
			t.Errorf("%q gives %q", path, got)
		}
	}
}

func TestACheckoutKeepsItsName(t *testing.T) {
	type change = func(*v1alpha1.McpEnvironment)
	finalized := func(env *v1alpha1.McpEnvironment) { env.Finalizers = []string{v1alpha1.Finalizer} }
	reconciled := func(env *v1alpha1.McpEnvironment) { env.Status.ObservedGeneration = 1 }
	shown := func(env *v1alpha1.McpEnvironment) { env.Status.CheckoutName = "shown" }
	chosen := func(env *v1alpha1.McpEnvironment) { env.Spec.Source.CheckoutName = "chosen" }
	moved := func(env *v1alpha1.McpEnvironment) { env.Spec.Source.URL = "https://example.com/moved.git" }
	fetched := func(env *v1alpha1.McpEnvironment) {
		env.Status.Source = &v1alpha1.SourceStatus{SpecHash: SourceHash(env), Commit: "0123"}
	}
	recorded := func(name string) change {
		return func(env *v1alpha1.McpEnvironment) {
			env.Annotations = map[string]string{v1alpha1.AnnotationCheckoutName: name}
		}
	}
	for claim, c := range map[string]struct {
		history      []change
		name, record string
	}{
		"a new one is named after its URL":          {nil, "infra", ""},
		"it follows the URL until a fetch":          {[]change{recorded(""), finalized, reconciled, shown, moved}, "moved", ""},
		"a fetch settles it":                        {[]change{recorded(""), finalized, fetched}, "infra", "infra"},
		"a fetch of an earlier URL settles nothing": {[]change{recorded(""), finalized, fetched, moved}, "moved", ""},
		"a later edit of the URL changes nothing":   {[]change{recorded("infra"), finalized, moved}, "infra", "infra"},
		"a backup with only annotations":            {[]change{recorded("repository")}, "repository", "repository"},
		"one that was replaced":                     {[]change{reconciled, shown}, "shown", "shown"},
		"a record that is no name is written again": {[]change{recorded("../git"), finalized, shown}, "shown", "shown"},
		"an old one":                            {[]change{finalized, reconciled, fetched}, "repository", "repository"},
		"an old one without its status":         {[]change{finalized}, "repository", "repository"},
		"an old one that was replaced":          {[]change{reconciled}, "repository", "repository"},
		"an old one whose owner sets the field": {[]change{finalized, chosen}, "chosen", "repository"},
	} {
		env := &v1alpha1.McpEnvironment{}
		env.Spec.Source.URL = "https://example.com/infra.git"
		for _, step := range c.history {
			step(env)
		}
		if name, record := CheckoutName(env), CheckoutNameRecord(env); name != c.name || record != c.record {
			t.Errorf("%s: the name is %q and the record %q, want %q and %q", claim, name, record, c.name, c.record)
		}
	}
}
