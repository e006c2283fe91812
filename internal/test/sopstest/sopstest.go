// Package sopstest makes encrypted files for tests.
package sopstest

import (
	"errors"
	"testing"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
)

// Encrypt returns the sops file of that name and plaintext, for the key.
func Encrypt(t *testing.T, key *age.X25519Identity, name, plaintext string) string {
	t.Helper()
	store := common.StoreForFormat(formats.FormatForPath(name), config.NewStoresConfig())
	branches, err := store.LoadPlainFile([]byte(plaintext))
	if err != nil {
		t.Fatal(err)
	}
	tree := sops.Tree{Branches: branches, Metadata: sops.Metadata{
		KeyGroups:         []sops.KeyGroup{{&sopsage.MasterKey{Recipient: key.Recipient().String()}}},
		UnencryptedSuffix: sops.DefaultUnencryptedSuffix,
		Version:           "3.12.2",
	}}
	dataKey, errs := tree.GenerateDataKey()
	if err := errors.Join(errors.Join(errs...), common.EncryptTree(common.EncryptTreeOpts{Tree: &tree, Cipher: aes.NewCipher(), DataKey: dataKey})); err != nil {
		t.Fatal(err)
	}
	encrypted, err := store.EmitEncryptedFile(tree)
	if err != nil {
		t.Fatal(err)
	}
	return string(encrypted)
}
