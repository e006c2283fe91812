package capability

import "context"

// History lists the files that differ between the two ends of a git range,
// from the work tree's top. It refuses a ref that the caller may not read.
type History func(ctx context.Context, from, to string) ([]string, error)

// WithHistory returns a gate whose git ranges are answered by history, and not by the work tree's own repository.
func (g *Gate) WithHistory(history History) *Gate {
	derived := *g
	derived.history = history
	return &derived
}

// History returns what WithHistory gave, or nil.
func (g *Gate) History() History { return g.history }
