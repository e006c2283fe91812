package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var answers = map[string]bool{
	"yes\n": true, "y": true, " YES \r\n": true, "\ufeffy\r\n": true, "y\nn\n": true,
	"n\n": false, "no": false, "\n": false, " ": false, "yes please\n": false, "\nyes\n": false, "staging-apply-x7k2p\n": false, strings.Repeat("y", 5000): false,
}

func TestOnlyAYesIsAYes(t *testing.T) {
	for text, yes := range answers {
		if confirmed, err := Confirm(t.Context(), strings.NewReader(text), io.Discard, ""); confirmed != yes || err != nil {
			t.Errorf("typed %.20q: confirmed is %v, %v", text, confirmed, err)
		}
		if objects, err := Declines(t.Context(), strings.NewReader(text)); objects == yes || err != nil {
			t.Errorf("piped %.20q: objects is %v, %v", text, objects, err)
		}
	}
	if confirmed, _ := Confirm(t.Context(), strings.NewReader(""), io.Discard, ""); confirmed {
		t.Error("the end of a terminal's input is a yes")
	}
}

func TestAScriptWithoutInputDoesNotObject(t *testing.T) {
	// The second is what nohup leaves a command.
	for _, mode := range []int{os.O_RDONLY, os.O_WRONLY} {
		null, err := os.OpenFile(os.DevNull, mode, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, state := range []string{"open", "closed"} {
			if objects, err := Declines(t.Context(), null); objects || err != nil {
				t.Errorf("mode %d, %s: objects is %v, %v", mode, state, objects, err)
			}
			null.Close()
		}
	}
}

func TestAPipeThatStaysOpenIsWaitedForBriefly(t *testing.T) {
	for text, want := range map[string]bool{"": false, "n": true, "n\n": true, "yes": false} {
		synctest.Test(t, func(t *testing.T) {
			in, out := io.Pipe()
			defer out.Close()
			time.AfterFunc(pipeTimeout-time.Second, func() { _, _ = io.WriteString(out, text) })
			if objects, err := Declines(t.Context(), in); objects != want || err != nil {
				t.Errorf("%q: objects is %v, %v", text, objects, err)
			}
		})
	}
}

func TestAnInterruptIsNoSilence(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Declines(ctx, in); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEachCommandTakesOneLine(t *testing.T) {
	in := strings.NewReader("y\nn\n")
	first, _ := Declines(t.Context(), in)
	second, _ := Declines(t.Context(), in)
	if first || !second {
		t.Errorf("the first line objects: %v; the second: %v", first, second)
	}
}
