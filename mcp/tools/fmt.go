package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/aymanbagabas/go-udiff"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

const fmtDescription = "Format .hcl files as `terragrunt hcl fmt` does; use it after editing them. With check it only reports. " +
	"Otherwise a local server rewrites the files, and one in a cluster answers with a patch. It does not format .tf files."

type fmtInput struct {
	WorkingDir string   `json:"working_dir,omitempty" jsonschema:"The directory whose files are formatted, relative to the server root. Defaults to the root."`
	Check      bool     `json:"check,omitempty" jsonschema:"Only report which files differ."`
	Diff       bool     `json:"diff,omitempty" jsonschema:"Also give each file's change as a unified diff."`
	File       string   `json:"file,omitempty" jsonschema:"Format just this .hcl file, relative to working_dir. Not with filter."`
	Filter     []string `json:"filter,omitempty" jsonschema:"Path filters, matched against each file's path, such as ./prod/** or !./prod/root.hcl."`
	pageRequest
}

type fmtOutput struct {
	Formatted    bool          `json:"formatted" jsonschema:"No file differed, and all parsed."`
	FileCount    int           `json:"file_count" jsonschema:"The number of files examined."`
	ChangedCount int           `json:"changed_count" jsonschema:"The number of files that differed, on all pages."`
	Changed      []changedFile `json:"changed" jsonschema:"The files that differed, rewritten or not."`
	ParseErrors  []string      `json:"parse_errors,omitempty" jsonschema:"Why files were left as they are."`
	Skipped      []string      `json:"skipped,omitempty" jsonschema:"Symlinks and other files that are not regular. They are not examined."`
	Patch        string        `json:"patch,omitempty" jsonschema:"In a cluster, the changes to the listed files, for git apply."`
	NextStep     string        `json:"next_step,omitempty"`
	Degraded     []string      `json:"degraded,omitempty"`
	pageInfo
}

type changedFile struct {
	Path string `json:"path"`
	Diff string `json:"diff,omitempty"`
}

// fmtFinding is a file that has a problem, was skipped, or else differs. What is exported counts towards a page's size.
type fmtFinding struct {
	Path, Diff, Problem string

	skipped  bool
	absolute string
	// proposed is kept only for a patch.
	proposed repository.File
}

func addFmtTool(s *mcp.Server, open Opener) {
	addAsking(s, open, &mcp.Tool{
		Name:        "fmt",
		Description: fmtDescription,
		Annotations: &mcp.ToolAnnotations{
			Title:           "Format configuration",
			IdempotentHint:  true,
			DestructiveHint: new(false),
			OpenWorldHint:   new(false),
		},
	}, formatFiles)
}

// formatting is one call of fmt.
type formatting struct {
	fmtInput
	ws   *Workspace
	root *os.Root
	dir  string
}

func (f *formatting) rewrites() bool { return !f.Check && f.ws.Propose == nil }

func (f *formatting) proposes() bool { return !f.Check && f.ws.Propose != nil }

func (in fmtInput) check() error {
	switch {
	case in.File != "" && len(in.Filter) > 0:
		return errors.New("give file or filter, not both")
	case in.Cursor != "" && !in.Check:
		return errors.New("cursor needs check: formatting changes the list that it points into")
	}
	// A bad limit must fail before a file is written.
	_, _, err := paginate([]string{}, pageRequest{Limit: in.Limit})
	return err
}

func formatFiles(ctx context.Context, ws *Workspace, in fmtInput) (out fmtOutput, err error) {
	f := &formatting{fmtInput: in, ws: ws}
	if err := in.check(); err != nil {
		return out, err
	}
	if f.dir, err = estate.ResolveDir(ws.Root, in.WorkingDir); err != nil {
		return out, err
	}
	paths, err := f.selectFiles(ctx)
	if err != nil {
		return out, err
	}
	if f.root, err = os.OpenRoot(ws.Root); err != nil {
		return out, err
	}
	defer f.root.Close()

	out = fmtOutput{Formatted: true, FileCount: len(paths), Changed: []changedFile{}, Degraded: degradedNotes(ws)}
	var findings []fmtFinding
	for _, path := range paths {
		finding, found, err := f.examine(path)
		err = errors.Join(err, ctx.Err())
		switch {
		case err != nil:
			return out, fmt.Errorf("stopped at %s, after %d files that differed: %w", finding.Path, out.ChangedCount, err)
		case !found:
			continue
		case finding.skipped:
			out.FileCount--
		case finding.Problem == "":
			out.ChangedCount++
		}
		out.Formatted = out.Formatted && finding.skipped
		findings = append(findings, finding)
	}
	if len(paths) == 0 && len(in.Filter) > 0 {
		out.NextStep = "The filter selected no file. It is matched against files, so write ./app/** for those in app."
	}
	err = f.report(ctx, findings, &out)
	return out, err
}

// examine formats one file, and says whether there is anything to report of it.
func (f *formatting) examine(path string) (finding fmtFinding, found bool, err error) {
	finding = fmtFinding{Path: estate.Relative(f.dir, path), absolute: path}
	name := estate.Relative(f.ws.Root, path)
	file, err := readFormatted(f.root, name, finding.Path)
	switch {
	case errors.Is(err, errNotRegular):
		finding.skipped = true
		return finding, true, nil
	case err != nil:
		finding.Problem = clip(maskedText(f.ws, err.Error()))
		return finding, true, nil
	case bytes.Equal(file.before, file.after):
		return finding, false, nil
	}
	if f.Diff || f.proposes() {
		before := string(file.before)
		edits := udiff.Lines(before, string(file.after))
		finding.Diff, err = udiff.ToUnified("old/"+finding.Path, "new/"+finding.Path, before, edits, udiff.DefaultContextLines)
	}
	if f.proposes() {
		finding.proposed = repository.File{Content: file.after, Mode: file.info.Mode()}
	}
	if err == nil && f.rewrites() {
		err = replaceFile(f.root, name, file.after, file.info)
	}
	return finding, true, err
}

// report adds one page of the findings to out.
func (f *formatting) report(ctx context.Context, findings []fmtFinding, out *fmtOutput) error {
	budget := pageBytes
	if f.Diff && f.proposes() {
		budget /= 2
	}
	page, info, err := paginateWithin(findings, f.pageRequest, budget)
	if err != nil {
		return err
	}
	switch {
	case f.Check || info.NextCursor == "":
		out.pageInfo = info
	case f.rewrites():
		out.Truncated = fmt.Sprintf("only %d of %d entries are listed, but all %d files that differed were rewritten; call again for any parse errors", len(page), len(findings), out.ChangedCount)
	default:
		out.Truncated = fmt.Sprintf("the lists and the patch cover only %d of %d entries; call again once it is applied, or with a larger limit", len(page), len(findings))
	}
	proposed := map[string]repository.File{}
	for _, finding := range page {
		switch {
		case finding.skipped:
			out.Skipped = append(out.Skipped, finding.Path)
		case finding.Problem != "":
			out.ParseErrors = append(out.ParseErrors, finding.Problem)
		default:
			out.Changed = append(out.Changed, changedFile{Path: finding.Path, Diff: f.shown(finding.Diff)})
			proposed[finding.absolute] = finding.proposed
		}
	}
	if !f.proposes() || len(proposed) == 0 {
		return nil
	}
	out.Patch, err = f.ws.Propose(ctx, proposed)
	if maskedText(f.ws, out.Patch) != out.Patch {
		return errors.New("the patch would show a known secret: call with check and diff to see where, and leave that file out with filter")
	}
	return err
}

func (f *formatting) shown(diff string) string {
	switch {
	case !f.Diff:
		return ""
	case f.Limit == 0:
		return clipTo(maskedText(f.ws, diff), pageBytes)
	}
	return maskedText(f.ws, diff)
}
