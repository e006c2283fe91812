package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/storetest"
)

func TestGCSState(t *testing.T) {
	t.Parallel()
	gcs := storetest.GCS(t)
	target, _ := url.Parse(gcs.URL)
	var askedMetadata atomic.Bool
	// fake-gcs-server checks no credentials, so this stands before it, and hands out tokens too.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		metadata := strings.HasPrefix(r.URL.Path, "/computeMetadata/")
		askedMetadata.CompareAndSwap(false, metadata)
		switch {
		case metadata && !strings.HasSuffix(r.URL.Path, "/token"):
			http.NotFound(w, r)
		case metadata || r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token": "good-token", "token_type": "Bearer", "expires_in": 3600}`)
		case r.Header.Get("Authorization") == "Bearer good-token" || strings.HasPrefix(r.Header.Get("Authorization"), "Bearer eyJ"): // a key's own JWT
			r.Host = target.Host
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		default:
			http.Error(w, "unknown "+r.Header.Get("Authorization"), http.StatusForbidden)
		}
	}))
	defer front.Close()

	at := fmt.Sprintf("bucket = %q\nstorage_custom_endpoint = %q", storetest.Bucket, front.URL+"/storage/v1/")
	const token = `access_token = "good-token"`
	unit := func(settings ...string) string {
		return remoteState("gcs", append(settings, at, `prefix = "/app/"`)...)
	}
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	account, _ := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "reader@example.test", "private_key_id": "reader", "token_uri": front.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	gcs.Put(t, "app/default.tfstate", named("app"))
	gcs.Put(t, "app/blue.tfstate", named("blue"))
	m := newMachine(t, files{
		"token/terragrunt.hcl":     unit(token),
		"absent/terragrunt.hcl":    remoteState("gcs", at, token),
		"no-bucket/terragrunt.hcl": strings.Replace(unit(token), `"state"`, `"other"`, 1),
		"wrong/terragrunt.hcl":     unit(`access_token = "wrong-token"`),
		"ambient/terragrunt.hcl":   unit(),
		"file/terragrunt.hcl":      unit(`credentials = "account.json"`),
		"file/account.json":        string(account),
		"outside/terragrunt.hcl":   unit(`credentials = "../../home/.profile"`),
		"external/terragrunt.hcl":  unit(`credentials = jsonencode({ type = "external_account" })`),
	}, "GCE_METADATA_HOST="+front.Listener.Addr().String(), "HTTPS_PROXY="+front.URL)

	m.store("db", secretive, "gcs", at, token, `prefix = "db"`)
	m.mustRedact("db", "--allow=http,env")

	c := m.serve("--allow=http,env")
	c.outputs("token").mustBeNamed(t, "app")
	c.outputs("absent").mustBeEmpty(t)
	c.outputs("no-bucket").mustFail(t, "bucket doesn't exist")
	c.outputs("wrong").mustFail(t, "unknown Bearer (sensitive)")
	c.outputs("file").mustBeNamed(t, "app")
	c.outputs("outside").mustBeDegraded(t, "--allow-read")
	c.outputs("external").mustBeDegraded(t, `the type "external_account"`)
	m.serve("--allow=http").outputs("ambient").mustBeDegraded(t, "--allow=env")
	if askedMetadata.Load() {
		t.Error("the machine's identity was asked for, though the backend has credentials or env is denied")
	}
	m.with("TF_WORKSPACE=blue").serve("--allow=http,env").outputs("ambient").mustBeNamed(t, "blue")
}
