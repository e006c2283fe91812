package helper

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
)

// An account's name becomes part of a host's.
var accountName = regexp.MustCompile(`^[0-9a-z]{3,24}$`)

func openAzure(ctx context.Context, r stateRequest) (io.ReadCloser, error) {
	if err := r.require("storage_account_name", "container_name", "key"); err != nil {
		return nil, err
	}
	account := r.text("storage_account_name")
	if !accountName.MatchString(account) {
		return nil, fmt.Errorf("storage_account_name is %q; it must be 3 to 24 lower-case letters and digits", account)
	}
	name := r.text("key")
	if r.workspace != defaultWorkspace {
		name += "env:" + r.workspace
	}
	key := r.secret("access_key", "ARM_ACCESS_KEY")
	sas := strings.TrimPrefix(r.secret("sas_token", "ARM_SAS_TOKEN"), "?")
	var identify signIn
	var err error
	if key == "" && sas == "" {
		identify, err = azureSignIn(r)
		if err != nil {
			return nil, err
		}
	}
	azure, err := findCloud(ctx, r.settings)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "https", Host: account + ".blob." + azure.storageSuffix, Path: "/" + r.text("container_name") + "/" + name}

	var client *blob.Client
	switch {
	case key != "":
		client, err = clientWithKey(address.String(), account, key)
	case sas != "":
		query, _ := url.ParseQuery(sas)
		r.conceal(query.Get("sig"), url.QueryEscape(query.Get("sig")))
		client, err = blob.NewClientWithNoCredential(address.String()+"?"+sas, nil)
	default:
		var identity azcore.TokenCredential
		identity, err = identify(azure)
		if err == nil {
			client, err = clientWithIdentity(ctx, r.settings, azure, address.String(), identity)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("sign in to the storage account %s: %w", account, err)
	}
	response, err := client.DownloadStream(ctx, nil)
	if bloberror.HasCode(err, bloberror.BlobNotFound) {
		return nil, errNoState
	}
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", &address, brief(err))
	}
	return response.Body, nil
}

func clientWithKey(address, account, key string) (*blob.Client, error) {
	credential, err := blob.NewSharedKeyCredential(account, key)
	if err != nil {
		return nil, err
	}
	return blob.NewClientWithSharedKeyCredential(address, credential, nil)
}

// clientWithIdentity reads as the identity, or with the account's key, which the identity looks up.
func clientWithIdentity(
	ctx context.Context, s settings, azure azureCloud, address string, identity azcore.TokenCredential,
) (*blob.Client, error) {
	if s.flag("use_azuread_auth", "ARM_USE_AZUREAD") {
		return blob.NewClient(address, identity, nil)
	}
	account := s.text("storage_account_name")
	group := s.text("resource_group_name")
	subscription := s.text("subscription_id", "ARM_SUBSCRIPTION_ID")
	if group == "" || subscription == "" {
		return nil, unsupportedError("the backend has no access_key, sas_token or use_azuread_auth, " +
			"nor both resource_group_name and subscription_id")
	}
	manager, err := arm.NewClient("mcpenv", "v0.0.0", identity, &arm.ClientOptions{
		ClientOptions:         azure.clientOptions(),
		DisableRPRegistration: true,
	})
	if err != nil {
		return nil, err
	}
	var list struct{ Keys [1]struct{ Value string } }
	listKeys := runtime.JoinPaths(manager.Endpoint(), "subscriptions", url.PathEscape(subscription), "resourceGroups", url.PathEscape(group),
		"providers/Microsoft.Storage/storageAccounts", account, "listKeys")
	if err := callAzure(ctx, manager.Pipeline(), http.MethodPost, listKeys+"?api-version=2023-05-01", &list); err != nil {
		return nil, fmt.Errorf("list its keys: %w", err)
	}
	s.conceal(list.Keys[0].Value)
	return clientWithKey(address, account, list.Keys[0].Value)
}
