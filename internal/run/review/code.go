package review

import (
	"fmt"
	"slices"
	"time"
)

// Code is what has changed in the repository for a plan's units since each was last applied. Reports store it.
type Code struct {
	// Commits are those that touch what the units read, newest first.
	Commits []Commit `json:"commits,omitempty"`
	Files   []File   `json:"files,omitempty"`
	// Unrecorded names the units that have no record of an apply to compare with.
	Unrecorded []string `json:"unrecorded,omitempty"`
	// Gaps say what is left out, and why.
	Gaps []string `json:"gaps,omitempty"`
}

// Commit is one commit. Its author is git's word, and so whatever the committer chose.
type Commit struct {
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
}

// String names the commit on one line.
func (c Commit) String() string { return fmt.Sprintf("%.7s %s (%s)", c.ID, c.Subject, c.Author) }

// File is how one file differs from what it was in the commit Since.
type File struct {
	Path  string `json:"path"`
	Since string `json:"since"`
	Lines Edit   `json:"lines"`
	// Added and Removed count all changed lines, also those that Lines leaves out.
	Added   int `json:"added,omitempty"`
	Removed int `json:"removed,omitempty"`
}

// FileOf keeps as much of a file's diff as the limits allow.
func FileOf(path, since string, diff Edit, limits Limits) File {
	return File{Path: path, Since: since, Lines: (&shortener{Limits: limits}).edit(diff), Added: diff.count(Added), Removed: diff.count(Removed)}
}

// IsEmpty reports whether there is nothing to tell.
func (c *Code) IsEmpty() bool {
	return c == nil || len(c.Commits)+len(c.Files)+len(c.Unrecorded)+len(c.Gaps) == 0
}

// Merge adds what differs since another commit. A file that differs in the same way since two commits is told once.
func (c *Code) Merge(other *Code) {
	c.Commits = distinct(slices.Concat(c.Commits, other.Commits), func(commit Commit) string { return commit.ID })
	slices.SortStableFunc(c.Commits, func(a, b Commit) int { return b.Time.Compare(a.Time) })
	c.Files = distinct(slices.Concat(c.Files, other.Files), func(f File) string { return f.Path + "\x00" + f.Lines.identity() })
	c.Unrecorded = append(c.Unrecorded, other.Unrecorded...)
	c.Gaps = distinct(slices.Concat(c.Gaps, other.Gaps), func(gap string) string { return gap })
}

func distinct[T any](items []T, key func(T) string) (firsts []T) {
	for _, equal := range partition(items, key) {
		firsts = append(firsts, equal[0])
	}
	return firsts
}
