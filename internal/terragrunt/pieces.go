package terragrunt

import (
	"bytes"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// maxPiecedBytes keeps a file that is parsed in pieces far below the limits of a whole one.
const maxPiecedBytes = 64 << 10

var pieceEnd = []byte("\n}\n")

// parseInPieces parses a unit's file one top-level block at a time, and each distinct block only once:
// units repeat most of theirs, and parsing is half of discovery. A cut within a heredoc, a comment
// or brackets leaves a piece that does not parse, so the result is the whole file's or nil.
// Its positions are wrong, so no error of it may be shown.
func (ev *evaluation) parseInPieces(path string) *file {
	defer ev.meter.Pause()()
	if filepath.Base(path) != UnitFile {
		return nil
	}
	src, err := ev.ReadFile(path)
	if err != nil || len(src) > maxPiecedBytes {
		return nil
	}
	// A byte order mark within the file is an error, which it would not be at the start of a piece.
	if bytes.Contains(src[min(len(src), 1):], []byte("\ufeff")) {
		return nil
	}
	whole := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for text := range bytes.SplitAfterSeq(withoutBOM(src), pieceEnd) {
		key := string(bytes.TrimLeft(text, "\n"))
		piece, _ := ev.pieces.Get(key, func() (*hclsyntax.Body, error) { return parsePiece(path, text), nil })
		if piece == nil {
			return nil
		}
		for name, attribute := range piece.Attributes {
			if whole.Attributes[name] != nil {
				return nil
			}
			whole.Attributes[name] = attribute
		}
		whole.Blocks = append(whole.Blocks, piece.Blocks...)
	}
	return newFile(path, src, whole, fileBody)
}

// parsePiece returns nil if the text does not parse.
func parsePiece(path string, text []byte) *hclsyntax.Body {
	body, _ := parseBody(path, text)
	native, ok := body.(*hclsyntax.Body)
	if ok {
		// Units share the piece from now on, so it must not change later.
		allowBareInclude(native, nil)
	}
	return native
}
