package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"filippo.io/age"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestStore(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	key, _ := age.GenerateX25519Identity()
	store, err := Open(ctx, "file://"+dir+"?no_tmp_dir=true&metadata=skip", key)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	step, mine, other := run.Step{Round: 1, Stage: run.StageApply}, Run{"ns", "uid"}, Run{"ns", "uid2"}
	plans, rescued := mine.Key(step, run.PlansArtifact), mine.Key(step, run.RescuedArtifact("db"))
	for _, key := range []string{plans, rescued, other.Key(step, run.PlansArtifact)} {
		if err := store.Put(ctx, key, strings.NewReader("a password")); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(claim, key string, want error) {
		t.Helper()
		var got bytes.Buffer
		if err := store.Get(ctx, key, &got); !errors.Is(err, want) || want == nil && got.String() != "a password" {
			t.Errorf("%s: got %q, %v", claim, &got, err)
		}
	}

	if store.Put(ctx, plans, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))) == nil {
		t.Error("a broken upload succeeded")
	}
	expect("a broken upload replaces nothing", plans, nil)

	onDisk, err := os.ReadFile(filepath.Join(dir, plans))
	if err != nil || bytes.Contains(onDisk, []byte("password")) {
		t.Fatalf("want an encrypted file, got %q, %v", onDisk, err)
	}
	for cut := range onDisk {
		if err := os.WriteFile(filepath.Join(dir, plans), onDisk[:cut], 0o600); err != nil {
			t.Fatal(err)
		}
		expect("a truncated blob is refused", plans, ErrAltered)
	}

	if err := store.DeleteRun(ctx, mine); err != nil {
		t.Fatal(err)
	}
	expect("a deleted run's plans are gone", plans, ErrNotFound)
	expect("its rescued state stays", rescued, nil)
	expect("another run keeps its plans", other.Key(step, run.PlansArtifact), nil)
}
