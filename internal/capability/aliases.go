package capability

import (
	"github.com/mcpenv/mcpenv/internal/capability/mask"
	"github.com/mcpenv/mcpenv/internal/capability/process"
	"github.com/mcpenv/mcpenv/internal/capability/question"
	"github.com/mcpenv/mcpenv/internal/capability/unitauth"
	"github.com/mcpenv/mcpenv/internal/git/credential"
)

// These are what a Gate's methods and Options take and return. They are named here
// because the evaluator may import this package, and none of those that check no grant.
type (
	Secret       = mask.Secret
	Sandbox      = process.Sandbox
	AWSRole      = unitauth.AWSRole
	Login        = credential.Login
	Logins       = credential.Logins
	Question     = question.Kind
	HelperAnswer = question.Answer
	Backend      = question.Backend
	Download     = question.Download
	Delegate     = question.Delegate
)

// The questions of Gate.AskAWS.
const (
	AskAccountID    = question.AccountID
	AskAccountAlias = question.AccountAlias
	AskCallerARN    = question.CallerARN
	AskCallerUserID = question.CallerUserID
)

// Masked stands in for a secret.
const Masked = mask.Placeholder

// ErrUnavailable is wrapped by the error for a key or an answer of AWS that could not be had.
var ErrUnavailable = question.ErrUnavailable
