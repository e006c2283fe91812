//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var screenshots = flag.String("screenshots", "", "a directory for pictures of each screen of the page, light, dark and narrow")

// tab is headless Chromium on the page that `kubectl mcpenv ui` serves for one user.
type tab struct {
	t   testing.TB
	ctx context.Context
	url string
	// endPlugin ends `kubectl mcpenv ui`.
	endPlugin func()
}

// openPage shows the user's inbox. The test fails if the page throws, or asks anything of another host.
func (s *site) openPage(user string) *tab {
	s.t.Helper()
	mcptest.Need(s.t, "chromium")
	b := &tab{t: s.t}
	b.url, b.endPlugin = s.startPlugin(user)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.WindowSize(1360, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	s.t.Cleanup(endBrowser)
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	s.t.Cleanup(closeTab)
	err := chromedp.Listen(b.ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			s.t.Errorf("the page threw: %v", event.ExceptionDetails)
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(event.Request.URL, b.url) && !strings.HasPrefix(event.Request.URL, "data:") {
				s.t.Errorf("the page asked for %s", event.Request.URL)
			}
		}
	})
	if err != nil {
		s.t.Fatal(err)
	}
	b.open("")
	return b
}

func (s *site) startPlugin(user string) (url string, end func()) {
	s.t.Helper()
	plugin := exec.Command("kubectl", "mcpenv", "ui", s.namespace, "--as", user, "--no-browser")
	stdout, err := plugin.StdoutPipe()
	if err == nil {
		err = plugin.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	end = sync.OnceFunc(func() {
		_ = plugin.Process.Signal(syscall.SIGTERM)
		_ = plugin.Wait()
	})
	s.t.Cleanup(end)
	if url, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		s.t.Fatalf("kubectl mcpenv ui printed no address: %v", err)
	}
	return strings.TrimSpace(url), end
}

func attempt[T any](b *tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func perform[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := attempt(b, action)
	if err != nil {
		b.t.Fatalf("%v; the page says:\n%s", err, b.text("body"))
	}
	return result
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	perform(b, chromedp.Steps(steps...))
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

// text is what the elements hold, or why that is not known.
func (b *tab) text(selector string) string {
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join("\n")`, selector)
	text, err := attempt(b, chromedp.Evaluate[string](script))
	if err != nil {
		return err.Error()
	}
	return text
}

// sees waits until the elements hold all of the words.
func (b *tab) sees(selector string, words ...string) {
	b.t.Helper()
	for _, word := range words {
		mcptest.EventuallySays(b.t, func() string { return b.text(selector) }, word)
	}
}

// holds waits until the script is true.
func (b *tab) holds(script string) {
	b.t.Helper()
	mcptest.Eventually(b.t, func() error {
		if holds, err := attempt(b, chromedp.Evaluate[bool](script)); err != nil || !holds {
			return fmt.Errorf("%s does not hold (%w); the page says:\n%s", script, err, b.text("body"))
		}
		return nil
	})
}

// press focuses the element and presses Enter, as one without a mouse does.
func (b *tab) press(selector string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`document.readyState == "complete" && (e => (e?.focus(), !!e && e == document.activeElement))(document.querySelector(%q))`, selector))
	b.do(chromedp.KeyEvent("\r"))
}

func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// post sends a decision as the form would, whatever the page offers, and returns the answer.
func (b *tab) post(fields string) string {
	b.t.Helper()
	script := fmt.Sprintf(`fetch(document.getElementById("decision").action, {method: "POST", body: new URLSearchParams(%q)}).then(r => r.text())`, fields)
	return perform(b, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
}

// look requires that the screen fits a narrow window, and with -screenshots keeps pictures of it.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, v := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 400}, {"dark", "dark", 1360}, {"light", "light", 1360}} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: v.scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.t.Fatal(err)
		}
		b.do(chromedp.EmulateViewport(v.width, 760))
		if overflow := perform(b, chromedp.Evaluate[int](`document.documentElement.scrollWidth - innerWidth`)); overflow > 0 {
			b.t.Errorf("the screen %s is %d pixels too wide for a %s window", name, overflow, v.name)
		}
		if *screenshots == "" {
			continue
		}
		picture := perform(b, chromedp.FullScreenshot(100))
		if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+v.name+".png"), picture, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}
