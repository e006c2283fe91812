package capability

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability/question"
)

// ErrNeedsOpenTofu is wrapped by the error for a state that cannot be read directly.
var ErrNeedsOpenTofu = errors.New("only OpenTofu can read it")

// ReadState returns the outputs in an s3, gcs or azurerm state, as the state
// spells them. An absent state has none. Files that the settings name are relative to dir.
func (g *Gate) ReadState(ctx context.Context, dir string, backend Backend) (json.RawMessage, error) {
	action := "reading the " + backend.Type + " state"
	if err := g.Require(HTTP, action); err != nil {
		return nil, err
	}
	if err := g.Authenticate(ctx); err != nil {
		return nil, err
	}
	if err := g.inlineFiles(dir, backend.Settings); err != nil {
		return nil, err
	}
	request := question.Request{Ask: question.Outputs, Backend: backend, Ambient: g.Has(Env)}
	answer, err := g.helper.Ask(ctx, g.asker(), action, request)
	switch {
	case err != nil:
		return nil, err
	case answer.NeedsEnv:
		return nil, &Refusal{Action: "finding credentials for " + action, Capability: Env, Remedy: g.Remedy(Env)}
	case answer.NeedsOpenTofu != "":
		return nil, fmt.Errorf("%s, so %w", answer.NeedsOpenTofu, ErrNeedsOpenTofu)
	}
	return json.RawMessage(answer.Text), nil
}

// fileSettings name a file, each with the setting that takes its content.
var fileSettings = map[string]string{
	"web_identity_token_file": "web_identity_token",
	"credentials":             "credentials",
	"encryption_key":          "encryption_key",
	"client_id_file_path":     "client_id",
	"client_secret_file_path": "client_secret",
	"oidc_token_file_path":    "oidc_token",
}

// inlineFiles reads the files that settings name within the read bounds. The
// helper knows no bounds, and sends what it reads to an address of the configuration's choice.
func (g *Gate) inlineFiles(dir string, settings map[string]any) error {
	if nested, ok := settings["assume_role_with_web_identity"].(map[string]any); ok {
		return g.inlineFiles(dir, nested)
	}
	for name, target := range fileSettings {
		path, _ := settings[name].(string)
		mayBeContent := name == target
		if path == "" || (mayBeContent && isContent(path)) {
			continue
		}
		path = g.absolutePath(dir, path)
		if mayBeContent {
			if _, err := os.Stat(path); err != nil {
				// The error would quote what may be a mangled key.
				return fmt.Errorf("the backend's %s is neither a valid value nor the path of a file", name)
			}
		}
		if err := g.CheckRead(path); err != nil {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("read the backend's %s: %w", name, err)
		}
		settings[target] = strings.TrimSpace(string(content))
	}
	return nil
}

// absolutePath resolves a path against dir, or after "~/" against the HOME that configurations see.
func (g *Gate) absolutePath(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := g.LookupEnv("HOME")
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// isContent tells Google's credentials, or a 256-bit key, from the path of a file that holds them.
func isContent(value string) bool {
	key, err := base64.StdEncoding.DecodeString(value)
	isKey := err == nil && len(key) == 32
	return isKey || json.Valid([]byte(value))
}
