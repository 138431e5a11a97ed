package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// FreeAddress returns a loopback host:port that nothing listens on. The port lies below those that
// the kernel hands out, so it stays free while its server starts or restarts.
func FreeAddress() (string, error) {
	var err error
	for range 100 {
		var listener net.Listener
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(18000))
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("no free port on loopback: %w", err)
}

// severingListener drops every connection when it closes, as the death of a process would.
type severingListener struct {
	net.Listener
	mu          sync.Mutex
	closed      bool
	connections []net.Conn
}

func (l *severingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		_ = connection.Close()
		return nil, net.ErrClosed
	}
	l.connections = append(l.connections, connection)
	return connection, nil
}

func (l *severingListener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, connection := range l.connections {
		_ = connection.Close()
	}
	l.connections = nil
	return l.Listener.Close()
}
