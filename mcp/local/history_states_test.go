package local_test

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/history"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// stateContent is what two states that were made alike have in common.
type stateContent struct {
	Encrypted bool
	Outputs   map[string]struct{ Value any }
	Resources []struct {
		Mode, Type, Name string
		Instances        []struct {
			Status     string
			Attributes map[string]any
		}
	}
}

// statesUnder returns the states that hold anything, by their path in root.
func statesUnder(t *testing.T, root string) map[string]stateContent {
	t.Helper()
	states := map[string]stateContent{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".terraform":
			return fs.SkipDir
		case filepath.Ext(path) != ".tfstate":
			return nil
		}
		if state := readState(t, path); len(state.Outputs)+len(state.Resources) > 0 {
			states[strings.TrimPrefix(path, root+"/")] = state
		}
		return nil
	})
	must(t, err)
	return states
}

func readState(t *testing.T, path string) (state stateContent) {
	t.Helper()
	content := []byte(mcptest.Read(t, path))
	if len(content) == 0 {
		return state
	}
	content, state.Encrypted = decrypt(t, content)
	must(t, json.Unmarshal(content, &state))
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			delete(instance.Attributes, "id") // It is random.
		}
	}
	return state
}

// decrypt opens a state that OpenTofu encrypted with the histories' passphrase, and returns any other as it is.
func decrypt(t *testing.T, content []byte) (plain []byte, encrypted bool) {
	t.Helper()
	var envelope struct {
		Meta map[string][]byte
		Data []byte `json:"encrypted_data"`
	}
	must(t, json.Unmarshal(content, &envelope))
	for _, meta := range envelope.Meta {
		var derivation struct {
			Salt       []byte
			Iterations int
		}
		must(t, json.Unmarshal(meta, &derivation))
		key, err := pbkdf2.Key(sha256.New, history.Passphrase, derivation.Salt, derivation.Iterations, 32)
		must(t, err)
		block, err := aes.NewCipher(key)
		must(t, err)
		gcm, err := cipher.NewGCMWithRandomNonce(block)
		must(t, err)
		plain, err = gcm.Open(nil, nil, envelope.Data, nil)
		must(t, err)
		return plain, true
	}
	return content, false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
