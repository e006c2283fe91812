package bridge

import (
	"context"
	"io"
	"net"
	"sync"
)

// Forward joins the listener's connections to the environment's server until ctx
// ends. It adds no token. Unlike kubectl's, it follows the server to a new pod.
func (c *Cluster) Forward(ctx context.Context, environment string, listener net.Listener, warn func(error)) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	conn := &Connection{cluster: c, environment: environment}
	for {
		local, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil // The listener was closed for that.
			}
			return err
		}
		go func() {
			remote, err := conn.dial(ctx, "", "")
			if err != nil {
				warn(err)
				_ = local.Close()
				return
			}
			join(local, remote)
		}()
	}
}

// join copies both ways, and closes both ends when either is done.
func join(a, b io.ReadWriteCloser) {
	var copies sync.WaitGroup
	for _, way := range [][2]io.ReadWriteCloser{{a, b}, {b, a}} {
		copies.Go(func() {
			_, _ = io.Copy(way[0], way[1])
			_, _ = a.Close(), b.Close()
		})
	}
	copies.Wait()
}
