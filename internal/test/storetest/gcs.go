package storetest

import (
	"context"
	"net/http"
	"net/url"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// GCS starts fake-gcs-server, which checks no credentials.
func GCS(t testing.TB) *Store {
	t.Helper()
	mcptest.Need(t, "fake-gcs-server")
	address := server{
		ports: 1,
		command: func(_ string, ports []string) []string {
			host := "127.0.0.1:" + ports[0]
			return []string{
				"fake-gcs-server", "-backend=memory", "-scheme=http", "-host=127.0.0.1", "-port=" + ports[0],
				"-public-host=" + host, "-external-url=http://" + host,
			}
		},
		prepare: func(ctx context.Context, address string) error {
			return send(ctx, http.MethodPost, address+"/storage/v1/b", nil, []byte(`{"name": "`+Bucket+`"}`))
		},
	}.start(t)
	return &Store{
		URL: address,
		// The second keeps a client that ignores the first from looking for a metadata server elsewhere.
		Env: []string{"STORAGE_EMULATOR_HOST=" + address, "GCE_METADATA_HOST=" + address[len("http://"):]},
		put: func(ctx context.Context, key string, content []byte) error {
			return send(ctx, http.MethodPost, address+"/upload/storage/v1/b/"+Bucket+"/o?uploadType=media&name="+url.QueryEscape(key), nil, content)
		},
	}
}
