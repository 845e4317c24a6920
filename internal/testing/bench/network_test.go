//go:build bench && linux

package bench

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// roundTrip is what the slow network adds to each request.
const roundTrip = 20 * time.Millisecond

// delayed returns a loopback address that leads to a server, half a roundTrip away in each direction.
func delayed(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			go relay(near, far)
			go relay(far, near)
		}
	}()
	return listener.Addr().String()
}

// relay delays each chunk, and does not limit how many are under way.
func relay(from, to net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 4096)
	var writing sync.WaitGroup
	writing.Go(func() {
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			_, _ = to.Write(c.data) // the other direction sees that the connection has ended
		}
	})
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(roundTrip / 2)}
		if err != nil {
			break
		}
	}
	close(chunks)
	writing.Wait()
	_ = to.Close()
}

// overSlowNetwork copies a kubeconfig or a config, with the way to its server delayed.
func overSlowNetwork(t *testing.T, path, server string) string {
	data, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Contains(data, []byte(server)) {
		t.Fatalf("%s does not name %s", path, server)
	}
	copied := filepath.Join(t.TempDir(), filepath.Base(path))
	check(t, os.WriteFile(copied, bytes.ReplaceAll(data, []byte(server), []byte(delayed(t, server))), 0o600))
	return copied
}

func networkName(slow bool) string {
	if slow {
		return "+" + brief(roundTrip)
	}
	return "loopback"
}
