package capability

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// The sops library and the cloud SDKs read their process's environment and HOME,
// and sops cannot be cancelled. So they run in a helper process, whose
// environment is the gate's. Package helper is the other side.

// helperTimeout bounds one request, retries included.
const helperTimeout = time.Minute

// ErrUnavailable is wrapped by the error for a key or an answer of AWS that
// could not be had. That says nothing against the configuration.
var ErrUnavailable = errors.New("not available")

// Question is what the helper is asked for.
type Question string

// The questions that the helper answers.
const (
	AskPlaintext    Question = "plaintext"
	AskOutputs      Question = "state"
	AskCredentials  Question = "credentials"
	AskAccountID    Question = "account ID"
	AskAccountAlias Question = "account alias"
	AskCallerARN    Question = "caller's ARN"
	AskCallerUserID Question = "caller's user ID"
)

// HelperRequest goes to the helper's stdin, as JSON.
type HelperRequest struct {
	Ask Question
	// FileName tells the format of Encrypted.
	FileName  string
	Encrypted []byte
	Role      AWSRole
	Download  *Download
	Backend   Backend
	// Ambient allows the credentials that no variable holds: a metadata server's, or a CLI's.
	Ambient bool
}

// origin tells a reviewer where the secrets in the request's answer come from.
func (r HelperRequest) origin() string {
	switch r.Ask {
	case AskPlaintext:
		return fmt.Sprintf("the sops file %q", filepath.Base(r.FileName))
	case AskOutputs:
		return "the credentials of a state's backend"
	}
	return "the credentials for AWS"
}

// HelperAnswer comes from the helper's stdout, as JSON.
type HelperAnswer struct {
	Text        string
	Credentials *AWSCredentials
	// Secrets are concealed, whatever else the answer holds.
	Secrets []string
	// Failure is empty after a success. With Unavailable, the request is not at fault.
	Failure     string
	Unavailable bool
	// NeedsEnv and NeedsOpenTofu, a reason, say that a state was not read.
	NeedsEnv      bool
	NeedsOpenTofu string
}

// Decrypt returns the plaintext of a sops file, whose path and content are given, and conceals it.
func (g *Gate) Decrypt(ctx context.Context, path string, encrypted []byte) (string, error) {
	action := "decrypting " + path
	if err := g.Require(Sops, action); err != nil {
		return "", err
	}
	// Even in an empty environment, a cloud key would be sought at the metadata address.
	if err := g.Require(Env, "finding a key for "+action); err != nil {
		return "", err
	}
	if err := g.Authenticate(ctx); err != nil {
		return "", err
	}
	request := HelperRequest{Ask: AskPlaintext, FileName: path, Encrypted: encrypted}
	return g.answer(ctx, action, request, func() (HelperAnswer, error) { return g.askHelperOnce(ctx, action, request) })
}

// CheckAWS returns the *Refusal, if any, that AskAWS would give for any role.
func (g *Gate) CheckAWS(ctx context.Context, ask Question) error {
	action := "asking AWS for the " + string(ask)
	if err := g.Require(HTTP, action); err != nil {
		return err
	}
	if err := g.Authenticate(ctx); err != nil {
		return err
	}
	if len(g.provided()) > 0 {
		return nil
	}
	return g.Require(Env, "finding credentials for "+action)
}

// AskAWS returns a fact about the caller, or about the role if one is given.
func (g *Gate) AskAWS(ctx context.Context, ask Question, role AWSRole) (string, error) {
	if err := g.CheckAWS(ctx, ask); err != nil {
		return "", err
	}
	action := "asking AWS for the " + string(ask)
	return g.answer(ctx, action, HelperRequest{Ask: ask, Role: role}, func() (HelperAnswer, error) {
		return g.askAWS(ctx, action, HelperRequest{Ask: ask, Role: g.effective(role)})
	})
}

func (g *Gate) askAWS(ctx context.Context, action string, request HelperRequest) (HelperAnswer, error) {
	if err := g.Require(HTTP, action); err != nil {
		return HelperAnswer{}, err
	}
	var err error
	if request.Role, err = g.withToken(request.Role); err != nil {
		return HelperAnswer{}, err
	}
	if request.Ask == AskCredentials {
		// They expire, and a run's gate can outlive them.
		return g.askHelper(ctx, action, request)
	}
	return g.askHelperOnce(ctx, action, request)
}

// askHelperOnce shares an answer among the units that have the same credentials.
func (g *Gate) askHelperOnce(ctx context.Context, action string, request HelperRequest) (HelperAnswer, error) {
	key, err := json.Marshal([]any{request, g.provided()})
	if err != nil {
		return HelperAnswer{}, err
	}
	return g.answers.Get(sha256.Sum256(key), func() (HelperAnswer, error) { return g.askHelper(ctx, action, request) })
}

func (g *Gate) askHelper(ctx context.Context, action string, request HelperRequest) (HelperAnswer, error) {
	answer, err := g.runHelper(ctx, request)
	if err != nil {
		return HelperAnswer{}, fmt.Errorf("%s: %w", action, err)
	}
	return answer, g.judge(action, request, answer)
}

// judge conceals an answer's secrets, and turns its failure into an error.
func (g *Gate) judge(action string, request HelperRequest, answer HelperAnswer) error {
	for _, secret := range answer.Secrets {
		g.ConcealFrom(request.origin(), secret)
	}
	switch {
	case answer.Unavailable:
		return fmt.Errorf("%s: the %s is %w: %s", action, request.Ask, ErrUnavailable, g.Mask(answer.Failure))
	case answer.Failure != "":
		return fmt.Errorf("%s: %s", action, g.Mask(answer.Failure))
	}
	return nil
}

func (g *Gate) runHelper(ctx context.Context, request HelperRequest) (HelperAnswer, error) {
	limited, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	answer, err := g.runHelperUntilDone(limited, request)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return HelperAnswer{Unavailable: true, Failure: fmt.Sprintf("no answer came within the limit of %v", helperTimeout)}, nil
	}
	return answer, err
}

func (g *Gate) runHelperUntilDone(ctx context.Context, request HelperRequest) (answer HelperAnswer, err error) {
	if len(g.opts.Helper) == 0 {
		return answer, errors.New("this program was set up without the helper process")
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	cmd := exec.CommandContext(ctx, g.opts.Helper[0], g.opts.Helper[1:]...)
	cmd.Env = g.Environ()
	if !g.Has(Env) {
		// The machine's own identity is part of the environment.
		cmd.Env = append(cmd.Env, "AWS_EC2_METADATA_DISABLED=true")
	}
	stderr := &cappedBuffer{limit: 1 << 10}
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(encoded), stderr, time.Second
	stdout, err := cmd.Output()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // gpg leaves its agent running
		err = json.Unmarshal(stdout, &answer)
		return answer, err
	case ctx.Err() != nil:
		return answer, ctx.Err()
	}
	return answer, fmt.Errorf("the helper process failed: %w: %s", err, strings.TrimSpace(stderr.kept.String()))
}
