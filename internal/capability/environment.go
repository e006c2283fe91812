package capability

import (
	"maps"
	"os"
	"slices"
)

// Environ returns the environment that programs see. Of two entries with one name, the later counts.
func (g *Gate) Environ() []string {
	environ := []string{"HOME=" + g.opts.EmptyHome, "PATH=" + os.Getenv("PATH")}
	for _, name := range g.opts.Always {
		if value, ok := os.LookupEnv(name); ok {
			environ = append(environ, name+"="+value)
		}
	}
	if g.Has(Env) {
		environ = os.Environ()
	}
	provided := g.provided()
	for _, name := range slices.Sorted(maps.Keys(provided)) {
		environ = append(environ, name+"="+provided[name])
	}
	return environ
}

// LookupEnv returns a variable as configurations see it.
func (g *Gate) LookupEnv(name string) (string, bool) {
	switch value, provided := g.provided()[name]; {
	case provided:
		return value, true
	case g.Has(Env):
		return os.LookupEnv(name)
	case name == "HOME":
		return g.opts.EmptyHome, true
	}
	return "", false
}

// HidesVariable reports whether granting Env could change what LookupEnv says of name.
func (g *Gate) HidesVariable(name string) bool {
	_, provided := g.provided()[name]
	return !provided && !g.Has(Env)
}
