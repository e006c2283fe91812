package terradart

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// refuser is the proxy of every program that the tests start, so that none reaches another host.
var refuser *httptest.Server

func TestMain(m *testing.M) {
	refuser = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer refuser.Close()
	m.Run()
}
