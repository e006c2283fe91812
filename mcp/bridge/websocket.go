package bridge

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	tunneling "k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// maxSilence is the time of three pings, each of which the node answers.
const maxSilence = 3 * portforward.PingPeriod

// websocketDialer makes the tunnels that client-go's does, but they end when they fall
// silent. After a change of network, TCP takes a quarter of an hour to notice.
type websocketDialer struct {
	url    *url.URL
	config *rest.Config
}

// Dial implements httpstream.Dialer.
func (d websocketDialer) Dial(...string) (httpstream.Connection, string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), maxSilence)
	defer cancel()
	transport, holder, err := websocket.RoundTripperFor(d.config)
	if err != nil {
		return nil, "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url.String(), nil)
	if err != nil {
		return nil, "", err
	}
	conn, err := websocket.Negotiate(transport, holder, req, tunneling.WebsocketsSPDYTunnelingPortForwardV1)
	if err != nil {
		return nil, "", err
	}
	watched := watchedConn{portforward.NewTunnelingConnection("client", conn), maxSilence}
	tunnel, err := spdy.NewClientConnectionWithPings(watched, portforward.PingPeriod)
	return tunnel, portforward.PortForwardProtocolV1Name, err
}

// watchedConn fails a read that gets nothing in time.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}
