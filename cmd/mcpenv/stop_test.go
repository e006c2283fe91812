package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/storetest"
)

// applying is a server that has been called to apply.
type applying struct {
	*mcptest.Client
	cmd    *exec.Cmd
	stdin  io.Closer
	log    strings.Builder
	answer chan *sdk.CallToolResult
}

func (m machine) startApply(protocol string, ask func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error)) *applying {
	a := &applying{cmd: m.command(binary, "serve", "--allow=exec", "--allow=env", "--dangerously-allow-apply"), answer: make(chan *sdk.CallToolResult, 1)}
	a.cmd.Stderr = &a.log
	stdin, inErr := a.cmd.StdinPipe()
	stdout, outErr := a.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, a.cmd.Start()); err != nil {
		m.t.Fatal(err)
	}
	a.stdin = stdin
	a.Client = mcptest.Connect(m.t, &sdk.IOTransport{Reader: stdout, Writer: stdin}, protocol, &sdk.ClientOptions{ElicitationHandler: ask})
	go func() {
		result, _ := a.CallTool(m.t.Context(), &sdk.CallToolParams{Name: "apply"})
		a.answer <- result
	}()
	return a
}

// object returns an object's content, or "" if there is none.
func object(t *testing.T, store *storetest.Store, key string) string {
	t.Helper()
	found, err := s3.New(s3.Options{
		BaseEndpoint: &store.URL, Region: storetest.S3Region, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(storetest.S3AccessKey, storetest.S3SecretKey, ""),
	}).GetObject(t.Context(), &s3.GetObjectInput{Bucket: aws.String(storetest.Bucket), Key: &key})
	if _, absent := errors.AsType[*types.NoSuchKey](err); absent {
		return ""
	}
	if err != nil {
		t.Fatal(err)
	}
	defer found.Body.Close()
	content, err := io.ReadAll(found.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestAnApplyThatIsStoppedHalfWayKeepsItsStateAndUnlocks(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	store := storetest.S3(t)
	for name, c := range map[string]struct {
		stop     func(*applying) error
		answered bool
	}{
		"cancel_run": {func(a *applying) error {
			a.Reach(run.Cancelled, "cancel_run", mcptest.Args{"run": a.Call("get_run", nil).Runs[0].Run})
			return nil
		}, true},
		// The second would make OpenTofu give up its state, if it were passed on.
		"SIGTERM": {func(a *applying) error {
			return errors.Join(a.cmd.Process.Signal(syscall.SIGTERM), a.cmd.Process.Signal(syscall.SIGINT))
		}, true},
		"stdin": {func(a *applying) error { return a.stdin.Close() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			held := filepath.Join(t.TempDir(), "held")
			a := newMachine(t, files{
				"slow/terragrunt.hcl": "",
				"slow/main.tf":        mcptest.HalfWay("touch " + held + "; exec sleep 600"),
				"slow/backend.tf": fmt.Sprintf(`terraform {
  backend "s3" {
    bucket       = %q
    key          = %q
    use_lockfile = true

    endpoints                   = { s3 = %q }
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}`, storetest.Bucket, name, store.URL),
				"next/terragrunt.hcl": `dependencies { paths = ["../slow"] }`,
				"next/main.tf":        `resource "terraform_data" "next" {}`,
			}, store.Env...).startApply(mcptest.NewProtocol, func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				mcptest.Says(t, req.Params.Message, "has provisioners")
				return &sdk.ElicitResult{Action: "accept"}, nil
			})
			mcptest.Eventually(t, func() error {
				_, err := os.Stat(held)
				return err
			})
			mcptest.Says(t, object(t, store, name+".tflock"), "OperationTypeApply")

			if err := c.stop(a); err != nil {
				t.Fatal(err)
			}
			if answer := <-a.answer; c.answered && answer == nil {
				t.Error("the call was not answered")
			} else if c.answered {
				r := a.Decode(answer, nil)
				mcptest.Says(t, r.Phase+", "+r.Unit("slow").Result+", "+r.Unit("next").Result, "Cancelled, failed, early exit")
			}
			_ = a.stdin.Close()
			if err := a.cmd.Wait(); err != nil {
				t.Errorf("the server ended with %v", err)
			}
			mcptest.Says(t, a.log.String(), "unit=slow result=failed", `unit=next result="early exit"`, "phase=Cancelled")
			mcptest.Says(t, object(t, store, name), `"early"`)
			mcptest.Omits(t, object(t, store, name)+object(t, store, name+".tflock"), `"never"`, "OperationTypeApply")
		})
	}
}

func TestAnOpenQuestionDoesNotKeepTheServerFromStopping(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	asked := make(chan struct{})
	a := newMachine(t, files{"terragrunt.hcl": "", "main.tf": `resource "terraform_data" "a" {}`}).
		startApply(mcptest.OldProtocol, func(ctx context.Context, _ *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			close(asked)
			<-ctx.Done()
			return nil, ctx.Err()
		})
	select {
	case <-asked:
	case answer := <-a.answer:
		t.Fatalf("no question: %+v", answer)
	}
	if err := errors.Join(a.cmd.Process.Signal(syscall.SIGTERM), a.cmd.Wait()); err != nil {
		t.Error(err)
	}
	mcptest.Says(t, a.log.String(), "phase=Cancelled")
}
