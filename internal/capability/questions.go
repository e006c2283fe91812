package capability

import (
	"context"

	"github.com/mcpenv/mcpenv/internal/capability/question"
	"github.com/mcpenv/mcpenv/internal/capability/unitauth"
)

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
	request := question.Request{Ask: question.Plaintext, FileName: path, Encrypted: encrypted}
	return g.helper.AskOrDelegate(ctx, g.delegation, action, request, func() (question.Answer, error) {
		return g.helper.AskOnce(ctx, g.asker(), action, request)
	})
}

// CheckAWS returns the *Refusal, if any, that AskAWS would give for any role.
func (g *Gate) CheckAWS(ctx context.Context, ask Question) error {
	action := askingAWS(ask)
	if err := g.Require(HTTP, action); err != nil {
		return err
	}
	if err := g.Authenticate(ctx); err != nil {
		return err
	}
	if g.hasCredentials() {
		return nil
	}
	return g.Require(Env, "finding credentials for "+action)
}

// AskAWS returns a fact about the caller, or about the role if one is given.
func (g *Gate) AskAWS(ctx context.Context, ask Question, role AWSRole) (string, error) {
	if err := g.CheckAWS(ctx, ask); err != nil {
		return "", err
	}
	action := askingAWS(ask)
	// A delegate knows the question by the configuration's role, whatever role either gate puts in its place.
	request := question.Request{Ask: ask, Role: role}
	return g.helper.AskOrDelegate(ctx, g.delegation, action, request, func() (question.Answer, error) {
		return g.askAWS(ctx, action, ask, g.effectiveRole(role))
	})
}

func askingAWS(ask Question) string { return "asking AWS for the " + string(ask) }

func (g *Gate) askAWS(ctx context.Context, action string, ask Question, role AWSRole) (question.Answer, error) {
	if err := g.Require(HTTP, action); err != nil {
		return question.Answer{}, err
	}
	role, err := unitauth.WithToken(role, g.Masker)
	if err != nil {
		return question.Answer{}, err
	}
	request := question.Request{Ask: ask, Role: role}
	if ask == question.Credentials {
		// Credentials are not shared: they expire, and a run's gate can outlive them.
		return g.helper.Ask(ctx, g.asker(), action, request)
	}
	return g.helper.AskOnce(ctx, g.asker(), action, request)
}

// asker gives the helper the gate's environment. Call Authenticate first.
func (g *Gate) asker() question.Asker {
	environ := g.Environ()
	if !g.Has(Env) {
		// The machine's own identity is part of the environment.
		environ = append(environ, "AWS_EC2_METADATA_DISABLED=true")
	}
	return question.Asker{Environ: environ, Credentials: g.credentials.Variables()}
}

// WithDelegate returns g with a way to the values that it cannot get itself, or with none for nil.
func (g *Gate) WithDelegate(d Delegate) *Gate {
	derived := *g
	derived.delegation = question.NewDelegation(d)
	return &derived
}

// Answers returns what Decrypt and AskAWS were told, secrets and all.
func (g *Gate) Answers() map[string]HelperAnswer { return g.helper.Answers() }
