package capability

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// Download fills d.Dir, or else returns the address that the server names
// instead. The caller sets the deadline, and judges that address anew.
func (g *Gate) Download(ctx context.Context, d Download) (location string, err error) {
	if err := g.Require(HTTP, "downloading a source"); err != nil {
		return "", err
	}
	if err := g.Authenticate(ctx); err != nil {
		return "", err
	}
	d.Logins = g.Logins()
	d.LoginRemedy = g.LoginRemedy()
	d.DefaultRegistry = defaultRegistry(g.opts.Program)
	return g.helper.Download(ctx, g.asker(), d)
}

func defaultRegistry(program string) string {
	if strings.HasPrefix(filepath.Base(program), "terraform") {
		return "registry.terraform.io"
	}
	return "registry.opentofu.org"
}

// Logins returns those of Options.
func (g *Gate) Logins() Logins { return g.opts.Logins }

// Once calls fill with a new TempDir, and gives later callers of the same key that directory and result.
// A failure is repeated only to the units that have this gate's credentials.
func (g *Gate) Once(key string, fill func(dir string) (string, error)) (dir, result string, err error) {
	credentials := func() string { return fmt.Sprint(g.credentials.Variables()) }
	return g.Fill(key, credentials, fill)
}
