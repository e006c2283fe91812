package terragrunt

// Original returns the file that a stack copies to path, or else path itself.
func (e *Evaluator) Original(path string) string {
	if f, _ := e.view.file(path); f != nil && f.source != "" {
		return f.source
	}
	return path
}
