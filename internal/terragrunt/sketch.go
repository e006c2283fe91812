package terragrunt

import "context"

// Sketch says where a unit's code comes from. What is made from dependency outputs is empty.
type Sketch struct {
	Source   string
	Generate []Generate
}

// Sketch reads no state. With an error, it holds what could be found nevertheless.
func (e *Evaluator) Sketch(ctx context.Context, configPath string) (Sketch, error) {
	doc, err := e.begin(ctx, configPath, tolerant).run(everything)
	if doc == nil {
		return Sketch{}, err
	}
	sketch := Sketch{Generate: doc.generate()}
	if b, ok := doc.single(terraformBlock); ok {
		sketch.Source = b.text("source")
	}
	return sketch, err
}
