// Package records keeps each environment's unit records in the store.
//
// A bucket has no transactions, and every replica of the operator writes. So no blob is ever written over:
// a change is stored as a new copy of all records, and then the copies that it was made from are deleted.
// Two changes side by side leave two copies, which the next reader merges. A volume has only one replica.
package records

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"time"

	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run/record"
)

const (
	// keepDropped is far longer than two copies stay apart.
	keepDropped = 7 * 24 * time.Hour
	// maxReads bounds how often a reader starts again because another replica has replaced a copy.
	maxReads = 5
)

// Keeper reads and changes records.
type Keeper struct {
	store *store.Store
	// turns makes this replica's readers and writers of one environment take turns.
	turns keymutex.KeyMutex
}

// New returns a keeper of the records in the store.
func New(s *store.Store) *Keeper { return &Keeper{store: s, turns: keymutex.NewHashed(64)} }

// prefixOf goes by name and not by UID, so that an environment which is restored has its records again.
// Another repository or path starts with none: there every unit of the old one would pass for an orphan.
func prefixOf(env *v1alpha1.McpEnvironment) string {
	source := env.Spec.Source
	hash := sha256.Sum256([]byte(source.URL + "\x00" + path.Clean(source.Path)))
	return fmt.Sprintf("v1/units/%s/%s/%.8x/", env.Namespace, env.Name, hash)
}

// Read returns the environment's records.
func (k *Keeper) Read(ctx context.Context, env *v1alpha1.McpEnvironment) (record.Set, error) {
	prefix := prefixOf(env)
	defer k.takeTurn(prefix)()
	set, _, err := k.read(ctx, prefix)
	return set, err
}

// Update stores what change makes of the environment's records, unless it reports that it changed nothing.
func (k *Keeper) Update(ctx context.Context, env *v1alpha1.McpEnvironment, change func(record.Set) bool) error {
	prefix := prefixOf(env)
	defer k.takeTurn(prefix)()
	set, copies, err := k.read(ctx, prefix)
	if err != nil || !change(set) {
		return err
	}
	set.ForgetDropped(time.Now().Add(-keepDropped))
	data, err := set.Encode()
	if err != nil {
		return err
	}
	// The names sort by time, so a listing that has missed a deleted copy has yet to meet the one that replaced it.
	key := fmt.Sprintf("%s%020d-%s.json", prefix, time.Now().UnixNano(), rand.Text())
	if err := k.store.Put(ctx, key, bytes.NewReader(data)); err != nil {
		return fmt.Errorf("store the unit records: %w", err)
	}
	for _, key := range copies {
		_ = k.store.Delete(ctx, key) // A copy that stays is merged and deleted next time.
	}
	return nil
}

func (k *Keeper) takeTurn(prefix string) (done func()) {
	k.turns.LockKey(prefix)
	return func() { _ = k.turns.UnlockKey(prefix) } // A hashed mutex returns no error.
}

func (k *Keeper) read(ctx context.Context, prefix string) (set record.Set, copies []string, err error) {
	for range maxReads {
		set, copies, err = k.merge(ctx, prefix)
		if !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the unit records: %w", err)
	}
	return set, copies, nil
}

// merge returns the records of all copies, and the keys of those that it has read.
func (k *Keeper) merge(ctx context.Context, prefix string) (set record.Set, copies []string, _ error) {
	set = record.Set{}
	for key, err := range k.store.Walk(ctx, prefix) {
		if err != nil {
			return nil, nil, err
		}
		if path.Ext(key) != ".json" {
			// A volume also lists the temporary file of a write that was cut short.
			continue
		}
		var data bytes.Buffer
		err = k.store.Get(ctx, key, &data)
		if errors.Is(err, store.ErrAltered) {
			// Its units are then unknown, which stops no run. It is kept, since the old key may be restored.
			log.FromContext(ctx).Error(err, "Unit records are unreadable", "key", key)
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		one, err := record.Parse(data.Bytes())
		if err != nil {
			return nil, nil, err
		}
		set.Merge(one)
		copies = append(copies, key)
	}
	return set, copies, nil
}
