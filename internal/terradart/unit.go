package terradart

import (
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// A unit is a block and its fate. It goes into the Stack whole, or stays whole.
type unit struct {
	*tfmodule.Block
	// kept is why it stays, and is empty while it can go.
	kept      string
	instances []*instance
	// meta and unrolled are set for a literal count or for_each.
	meta     string
	unrolled []tfmodule.Instance
	// readers are the units that mention it.
	readers []*unit
	// stale means that it must be translated again, because a unit that it mentions has been kept since.
	stale bool
}

func (u *unit) isResource() bool { return u.Kind == tfmodule.Resource || u.Kind == tfmodule.Data }

// An instance is one declaration in the Stack.
type instance struct {
	unit    *unit
	address string
	of      tfmodule.Instance
	wrapper *class
	// variable is its Dart name.
	variable string
	// handleType is the Dart type of the value of a variable or a local, if it has one.
	handleType string
	// constant is the value of a local, if that is known.
	constant tfmodule.Value
	code     code
}

// isInStack reports whether in, which may be nil, is a resource or data source that is translated.
func (in *instance) isInStack() bool { return in != nil && in.wrapper != nil && in.unit.kept == "" }

func (in *instance) handle() code { return text(in.variable).Needing(need{handle: in.address}) }
