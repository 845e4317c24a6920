// Package forward relays connections, which lets them cross a network namespace by a Unix socket.
package forward

import (
	"io"
	"net"
)

// Serve joins each of the listener's connections to a new one to the address, until the listener is closed.
func Serve(listener net.Listener, network, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			server, err := net.Dial(network, address)
			if err != nil {
				_ = client.Close()
				return
			}
			go relay(server, client)
			relay(client, server)
		}()
	}
}

func relay(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
