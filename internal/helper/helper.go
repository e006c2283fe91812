// Package helper is the process in which sops, the cloud SDKs and the downloaders run.
// It checks no grant: a capability.Gate starts it, with the environment that is
// granted. Only cmd/mcpenv imports it, so no other program links these libraries.
package helper

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/mcpenv/mcpenv/internal/capability/question"
)

// Serve answers one request.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var request question.Request
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	if request.Ask == question.Plaintext {
		return json.NewEncoder(out).Encode(decryptFile(request.FileName, request.Encrypted))
	}
	if request.Download != nil {
		return json.NewEncoder(out).Encode(download(ctx, *request.Download))
	}
	if request.Ask == question.Outputs {
		return json.NewEncoder(out).Encode(readState(ctx, request.Backend, request.Ambient))
	}
	answer, err := askAWS(ctx, request.Ask, request.Role)
	if err != nil {
		answer = question.Answer{Failure: err.Error(), Unavailable: true}
	}
	return json.NewEncoder(out).Encode(answer)
}
