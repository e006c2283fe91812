package process

import (
	"maps"
	"os"
	"slices"
)

// Environment is what programs and configurations see of this process's environment.
type Environment struct {
	inherited bool
	emptyHome string
	always    []string
	// provided returns the variables that override all others. It may be nil.
	provided func() map[string]string
}

// Inherited is all of this process's environment.
func Inherited() Environment { return Environment{inherited: true} }

// Restricted hides this process's environment, and has an empty directory as
// HOME. Programs still get PATH and the variables that always names; configurations do not.
func Restricted(emptyHome string, always []string) Environment {
	return Environment{emptyHome: emptyHome, always: always}
}

// Overlay returns e with what provided returns, at each use, on top. It replaces an earlier overlay.
func Overlay(e Environment, provided func() map[string]string) Environment {
	e.provided = provided
	return e
}

// Environ returns the environment that programs see. Of two entries with one name, the later counts.
func (e Environment) Environ() []string {
	environ := e.base()
	overlay := e.overlay()
	for _, name := range slices.Sorted(maps.Keys(overlay)) {
		environ = append(environ, name+"="+overlay[name])
	}
	return environ
}

// LookupEnv returns a variable as configurations see it.
func (e Environment) LookupEnv(name string) (string, bool) {
	value, provided := e.overlay()[name]
	switch {
	case provided:
		return value, true
	case e.inherited:
		return os.LookupEnv(name)
	case name == "HOME":
		return e.emptyHome, true
	}
	return "", false
}

// HidesVariable reports whether inheriting the environment could change what LookupEnv says of name.
func (e Environment) HidesVariable(name string) bool {
	_, provided := e.overlay()[name]
	return !provided && !e.inherited
}

func (e Environment) base() []string {
	if e.inherited {
		return os.Environ()
	}
	environ := []string{"HOME=" + e.emptyHome, "PATH=" + os.Getenv("PATH")}
	for _, name := range e.always {
		if value, ok := os.LookupEnv(name); ok {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

func (e Environment) overlay() map[string]string {
	if e.provided == nil {
		return nil
	}
	return e.provided()
}
