package helper

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/mcpenv/mcpenv/internal/capability/question"
	"github.com/mcpenv/mcpenv/internal/capability/unitauth"
)

// Terragrunt's defaults for a run. A trust policy may test the session's name.
const (
	defaultRegion        = "us-east-1"
	defaultDuration      = time.Hour
	defaultSessionPrefix = "terragrunt-"
)

func askAWS(ctx context.Context, ask question.Kind, role unitauth.AWSRole) (answer question.Answer, err error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(defaultRegion))
	if err != nil {
		return answer, err
	}
	if role.ARN != "" {
		cfg.Credentials = assume(sts.NewFromConfig(cfg), role)
	}
	switch ask {
	case question.Credentials:
		c, err := cfg.Credentials.Retrieve(ctx)
		answer.Credentials = &unitauth.AWSCredentials{
			AccessKeyID:     c.AccessKeyID,
			SecretAccessKey: c.SecretAccessKey,
			SessionToken:    c.SessionToken,
		}
		return answer, err
	case question.AccountAlias:
		// An account has one alias, or none.
		list, err := iam.NewFromConfig(cfg).ListAccountAliases(ctx, &iam.ListAccountAliasesInput{})
		if err == nil && len(list.AccountAliases) > 0 {
			answer.Text = list.AccountAliases[0]
		}
		return answer, err
	}
	caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return answer, err
	}
	facts := map[question.Kind]*string{
		question.AccountID:    caller.Account,
		question.CallerARN:    caller.Arn,
		question.CallerUserID: caller.UserId,
	}
	if facts[ask] == nil {
		return answer, fmt.Errorf("the answer of STS holds no %s", ask)
	}
	return question.Answer{Text: *facts[ask]}, nil
}

func assume(client *sts.Client, role unitauth.AWSRole) aws.CredentialsProvider {
	session := cmp.Or(role.SessionName, fmt.Sprint(defaultSessionPrefix, time.Now().UnixNano()))
	duration := cmp.Or(time.Duration(role.DurationSeconds)*time.Second, defaultDuration)
	if role.WebIdentityToken != "" {
		return stscreds.NewWebIdentityRoleProvider(client, role.ARN, token(role.WebIdentityToken), func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = session
			o.Duration = duration
		})
	}
	return stscreds.NewAssumeRoleProvider(client, role.ARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = session
		o.Duration = duration
	})
}

type token string

// GetIdentityToken implements stscreds.IdentityTokenRetriever.
func (t token) GetIdentityToken() ([]byte, error) { return []byte(t), nil }
