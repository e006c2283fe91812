package nesting

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// InvalidJSONError is a syntax error that is followed by too many brackets to leave it to HCL's parser.
type InvalidJSONError struct {
	Offset int64
	Cause  error
}

func (e *InvalidJSONError) Error() string {
	return fmt.Sprintf("invalid JSON at byte %d: %v", e.Offset, e.Cause)
}

// CheckJSON checks a file in the JSON syntax. Any string in it may be a template, so
// checkString, unless it is nil, is called with each one, and its error ends the check.
func (l Limits) CheckJSON(src []byte, checkString func(string) error) error {
	decoder := json.NewDecoder(bytes.NewReader(src))
	decoder.UseNumber()
	depth := 0
	for {
		token, err := decoder.Token()
		if err != nil {
			return l.checkUnread(src, decoder.InputOffset(), depth, err)
		}
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if depth > l.Depth {
			return ErrTooDeep
		}
		if text, ok := token.(string); ok && checkString != nil {
			if err := checkString(text); err != nil {
				return err
			}
		}
	}
}

// checkUnread checks what follows the offset at which the decoder stopped. HCL's parser reads on after a
// syntax error, and may then pass over closing brackets, so each opening one counts as a link of one chain.
func (l Limits) checkUnread(src []byte, offset int64, depth int, cause error) error {
	unread := src[offset:]
	brackets := bytes.Count(unread, []byte("[")) + bytes.Count(unread, []byte("{"))
	if depth+brackets > l.Chain {
		return &InvalidJSONError{Offset: offset, Cause: cause}
	}
	return nil
}
