package helper

import (
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // S3 asks for this checksum of a customer's key.
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
)

func openS3(ctx context.Context, r stateRequest) (io.ReadCloser, error) {
	if err := r.require("bucket", "key"); err != nil {
		return nil, err
	}
	// A shared file of the configuration's choice could name a program to run, as credential_process.
	err := r.refuse("shared_config_files", "shared_credentials_files", "shared_credentials_file",
		"custom_ca_bundle", "insecure", "http_proxy", "https_proxy", "ec2_metadata_service_endpoint")
	if err != nil {
		return nil, err
	}
	cfg, err := s3Config(ctx, r)
	if err != nil {
		return nil, err
	}
	input, err := stateObject(r)
	if err != nil {
		return nil, err
	}
	object, err := s3Client(cfg, r.settings).GetObject(ctx, input)
	if _, absent := errors.AsType[*s3types.NoSuchKey](err); absent {
		return nil, errNoState
	}
	if err != nil {
		return nil, fmt.Errorf("get s3://%s/%s: %w", *input.Bucket, *input.Key, err)
	}
	return object.Body, nil
}

// stateObject names the workspace's state, with the customer's key if that encrypts it.
func stateObject(r stateRequest) (*s3.GetObjectInput, error) {
	input := &s3.GetObjectInput{Bucket: new(r.text("bucket")), Key: new(r.text("key"))}
	if r.workspace != defaultWorkspace {
		prefix := "env:"
		if r.values["workspace_key_prefix"] != nil {
			prefix = r.text("workspace_key_prefix")
		}
		input.Key = new(path.Join(prefix, r.workspace, *input.Key))
	}
	encoded := r.secret("sse_customer_key", "AWS_SSE_CUSTOMER_KEY")
	if encoded == "" || !r.flag("encrypt") {
		return input, nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("sse_customer_key must be in base64: %w", err)
	}
	sum := md5.Sum(key) //nolint:gosec // S3 asks for this checksum.
	input.SSECustomerAlgorithm = new("AES256")
	input.SSECustomerKey = &encoded
	input.SSECustomerKeyMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
	return input, nil
}

func s3Client(cfg aws.Config, s settings) *s3.Client {
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.BaseEndpoint = cmp.Or(endpoint(s, "s3", "endpoint"), o.BaseEndpoint)
		o.UsePathStyle = s.flag("use_path_style") || s.flag("force_path_style")
		if s.flag("skip_s3_checksum") {
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})
}

// endpoint returns a service's address, or nil to leave it to the SDK.
func endpoint(s settings, service, oldName string) *string {
	upper := strings.ToUpper(service)
	address := cmp.Or(s.nested("endpoints").text(service), s.text(oldName, "AWS_ENDPOINT_URL_"+upper, "AWS_"+upper+"_ENDPOINT"))
	switch {
	case address == "":
		return nil
	case !strings.Contains(address, "://"):
		return new("https://" + address)
	}
	return &address
}

// s3Config finds the backend's credentials, and then assumes its role with them.
func s3Config(ctx context.Context, r stateRequest) (aws.Config, error) {
	cfg, err := baseConfig(ctx, r.settings)
	role := r.nested("assume_role")
	switch {
	case err != nil && !r.ambient:
		return cfg, errNeedsEnv
	case err != nil:
		return cfg, fmt.Errorf("find AWS credentials: %w", err)
	case role.text("role_arn") != "":
		cfg.Credentials, err = backendRole(stsClient(cfg, r.settings), role, "")
	case r.text("role_arn") != "":
		cfg.Credentials, err = backendRole(stsClient(cfg, r.settings), r.settings, "assume_role_")
	}
	return cfg, err
}

// baseConfig has the credentials that come before assume_role. It fails if there are none.
func baseConfig(ctx context.Context, s settings) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.text("region")),
		config.WithDefaultRegion(defaultRegion),
		config.WithSharedConfigProfile(s.text("profile")),
	}
	id := s.text("access_key")
	secret := s.secret("secret_key")
	token := s.secret("token")
	if id != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, token)))
	}
	if s.flag("use_fips_endpoint") {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if s.flag("use_dualstack_endpoint") {
		options = append(options, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return cfg, err
	}
	if web := s.nested("assume_role_with_web_identity"); web.values != nil {
		cfg.Credentials, err = webIdentity(stsClient(cfg, s), web)
		return cfg, err
	}
	_, err = cfg.Credentials.Retrieve(ctx)
	return cfg, err
}

func stsClient(cfg aws.Config, s settings) *sts.Client {
	return sts.NewFromConfig(cfg, func(o *sts.Options) {
		o.BaseEndpoint = cmp.Or(endpoint(s, "sts", "sts_endpoint"), o.BaseEndpoint)
		o.Region = cmp.Or(s.text("sts_region"), o.Region)
	})
}

// backendRole follows assume_role, or the older settings beside it, some of which have a prefix.
func backendRole(client *sts.Client, s settings, prefix string) (aws.CredentialsProvider, error) {
	duration, err := sessionDuration(s)
	return stscreds.NewAssumeRoleProvider(client, s.text("role_arn"), func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = s.text("session_name")
		o.Duration = duration
		o.ExternalID = optional(s.secret("external_id"))
		o.Policy = optional(s.text(prefix + "policy"))
		o.PolicyARNs = policies(s.texts(prefix + "policy_arns"))
		o.TransitiveTagKeys = s.texts(prefix + "transitive_tag_keys")
		tags := s.nested(prefix + "tags")
		for key := range tags.values {
			o.Tags = append(o.Tags, ststypes.Tag{Key: &key, Value: new(tags.text(key))})
		}
	}), err
}

func webIdentity(client *sts.Client, s settings) (aws.CredentialsProvider, error) {
	var source stscreds.IdentityTokenRetriever = token(s.secret("web_identity_token", "AWS_WEB_IDENTITY_TOKEN"))
	if source == token("") {
		source = stscreds.IdentityTokenFile(variable("AWS_WEB_IDENTITY_TOKEN_FILE"))
	}
	duration, err := sessionDuration(s)
	return stscreds.NewWebIdentityRoleProvider(client, s.text("role_arn", "AWS_ROLE_ARN"), source, func(o *stscreds.WebIdentityRoleOptions) {
		o.RoleSessionName = s.text("session_name", "AWS_ROLE_SESSION_NAME")
		o.Duration = duration
		o.Policy = optional(s.text("policy"))
		o.PolicyARNs = policies(s.texts("policy_arns"))
	}), err
}

func sessionDuration(s settings) (time.Duration, error) {
	seconds := cmp.Or(s.text("assume_role_duration_seconds"), "0")
	return time.ParseDuration(cmp.Or(s.text("duration"), seconds+"s"))
}

func policies(arns []string) (list []ststypes.PolicyDescriptorType) {
	for _, arn := range arns {
		list = append(list, ststypes.PolicyDescriptorType{Arn: &arn})
	}
	return list
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
