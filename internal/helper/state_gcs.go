package helper

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"cloud.google.com/go/storage"
	"golang.org/x/oauth2"
	"google.golang.org/api/impersonate"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
)

func openGCS(ctx context.Context, r stateRequest) (io.ReadCloser, error) {
	if err := r.require("bucket"); err != nil {
		return nil, err
	}
	client, err := gcsClient(ctx, r)
	if err != nil {
		return nil, err
	}
	bucket := client.Bucket(r.text("bucket"))
	object := bucket.Object(path.Join(strings.TrimLeft(r.text("prefix"), "/"), r.workspace+".tfstate"))
	encoded := cmp.Or(r.text("encryption_key"), variableOrFile("GOOGLE_ENCRYPTION_KEY"))
	if encoded != "" {
		r.conceal(encoded)
		key, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("encryption_key must be in base64: %w", err)
		}
		object = object.Key(key)
	}
	file, err := object.NewReader(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		// A missing bucket gives the same answer. OpenTofu lists it too, so this needs no further right.
		_, err = bucket.Objects(ctx, &storage.Query{Prefix: object.ObjectName()}).Next()
		if err == nil || errors.Is(err, iterator.Done) {
			return nil, errNoState
		}
	}
	if err != nil {
		return nil, fmt.Errorf("get gs://%s/%s: %w", object.BucketName(), object.ObjectName(), err)
	}
	return file, nil
}

func gcsClient(ctx context.Context, r stateRequest) (*storage.Client, error) {
	options, err := googleCredentials(r)
	if err != nil {
		return nil, err
	}
	account := r.text("impersonate_service_account", "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")
	if account != "" {
		source, err := impersonate.CredentialsTokenSource(ctx, impersonate.CredentialsConfig{
			TargetPrincipal: account,
			Scopes:          []string{storage.ScopeReadOnly},
			Delegates:       r.texts("impersonate_service_account_delegates"),
		}, options...)
		if err != nil {
			return nil, fmt.Errorf("impersonate %s: %w", account, err)
		}
		options = []option.ClientOption{option.WithTokenSource(source)}
	}
	address := r.text("storage_custom_endpoint", "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT")
	if address != "" {
		options = append(options, option.WithEndpoint(address))
	}
	if domain := r.text("universe_domain", "GOOGLE_BACKEND_UNIVERSE_DOMAIN"); domain != "" {
		options = append(options, option.WithUniverseDomain(domain))
	}
	client, err := storage.NewClient(ctx, options...)
	if err != nil {
		return nil, err
	}
	client.SetRetry(storage.WithMaxAttempts(3))
	return client, nil
}

// googleCredentials returns no option where the SDK is to find them.
func googleCredentials(r stateRequest) ([]option.ClientOption, error) {
	if token := r.secret("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"); token != "" {
		return []option.ClientOption{option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))}, nil
	}
	document := cmp.Or(r.text("credentials"), variableOrFile("GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"))
	switch {
	case document == "" && r.ambient:
		return nil, nil
	case document == "":
		return nil, errNeedsEnv
	}
	var fields struct {
		Type         option.CredentialsType `json:"type"`
		PrivateKey   string                 `json:"private_key"`
		ClientSecret string                 `json:"client_secret"`
		RefreshToken string                 `json:"refresh_token"`
	}
	if json.Unmarshal([]byte(document), &fields) != nil {
		return nil, errors.New("the Google credentials are neither JSON nor the path of a file that holds it")
	}
	r.conceal(fields.PrivateKey, fields.ClientSecret, fields.RefreshToken)
	// The other types name files and programs, which a configuration may not choose.
	selfContained := fields.Type == option.ServiceAccount || fields.Type == option.AuthorizedUser
	if r.text("credentials") != "" && !selfContained {
		return nil, unsupportedError(fmt.Sprintf("the backend's credentials have the type %q", fields.Type))
	}
	return []option.ClientOption{option.WithAuthCredentialsJSON(fields.Type, []byte(document))}, nil
}
