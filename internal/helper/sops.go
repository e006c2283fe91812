package helper

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/decrypt"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpenv/mcpenv/internal/capability/question"
)

func decryptFile(name string, encrypted []byte) (answer question.Answer) {
	// The library panics where a number was written into an encrypted file by hand.
	defer func() {
		if recover() != nil {
			answer = question.Answer{Failure: "the file holds a value that sops did not write; restore it, and edit it with sops"}
		}
	}()
	format := formats.FormatForPath(name)
	plaintext, err := decrypt.DataWithFormat(encrypted, format)
	var noKey sops.UserError
	switch {
	case errors.As(err, &noKey):
		// The explanation is laid out for a terminal.
		words := strings.Fields(strings.ReplaceAll(noKey.UserError(), " | ", " "))
		return question.Answer{Unavailable: true, Failure: strings.Join(words, " ")}
	case err != nil:
		return question.Answer{Failure: "it is not a file as sops wrote it: " + err.Error()}
	case !utf8.Valid(plaintext):
		return question.Answer{Failure: "the plaintext is not UTF-8 text"}
	}
	branches, err := common.StoreForFormat(format, config.NewStoresConfig()).LoadPlainFile(plaintext)
	if err != nil {
		return question.Answer{Failure: "the plaintext is not in the format that the file's name says"}
	}
	answer.Text = string(plaintext)
	conceal := func(text string) {
		// What the file shows anyway, such as keys and unencrypted values, is no secret.
		if !bytes.Contains(encrypted, []byte(text)) {
			// HCL normalizes its strings.
			answer.Secrets = append(answer.Secrets, text, norm.NFC.String(text))
		}
	}
	for _, branch := range branches {
		eachValue(branch, conceal)
	}
	// The text spells some values in its own way, with escapes or over several lines.
	for line := range strings.Lines(answer.Text) {
		conceal(strings.TrimSpace(line))
	}
	return answer
}

func eachValue(node any, visit func(string)) {
	switch node := node.(type) {
	case sops.TreeBranch:
		for _, item := range node {
			eachValue(item.Value, visit)
		}
	case []any:
		for _, element := range node {
			eachValue(element, visit)
		}
	case nil, sops.Comment:
		// Neither is a value.
	default:
		visit(fmt.Sprint(node))
	}
}
