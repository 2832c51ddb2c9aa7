package server

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// podNetwork carries the API server's calls to a Service over to the replicas. It is an egress proxy, as on
// a managed cluster, so the chart's Service name and port need no change.
type podNetwork struct {
	mu        sync.Mutex
	endpoints []string
	next      int
	blocked   bool
	open      []net.Conn
}

// listen returns the flag that makes an API server use the network.
func (n *podNetwork) listen(dir string) (string, error) {
	socket, config := filepath.Join(dir, "socket"), filepath.Join(dir, "egress.yaml")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", err
	}
	go func() { _ = http.Serve(listener, n) }() // until the tests end
	return "--egress-selector-config-file=" + config, os.WriteFile(config, []byte(`
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: `+socket+`}}}
`), 0o600)
}

func (n *podNetwork) add(endpoint string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.endpoints = append(n.endpoints, endpoint)
}

// remove leaves the connections to an endpoint open, as kube-proxy does.
func (n *podNetwork) remove(endpoint string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.endpoints = slices.DeleteFunc(n.endpoints, func(e string) bool { return e == endpoint })
}

// block turns on or off a firewall that drops packets in silence. Either way, open connections are lost.
func (n *podNetwork) block(blocked bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.blocked = blocked
	for _, conn := range n.open {
		conn.Close()
	}
	n.open = nil
}

// route chooses an endpoint for a connection. It is empty if there is none.
func (n *podNetwork) route(conn net.Conn) (endpoint string, blocked bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.open = append(n.open, conn)
	if n.next++; len(n.endpoints) > 0 {
		endpoint = n.endpoints[n.next%len(n.endpoints)]
	}
	return endpoint, n.blocked
}

// ServeHTTP answers CONNECT. A fault shows as a closed connection, as it would in a cluster.
func (n *podNetwork) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
	endpoint, blocked := n.route(caller)
	if blocked {
		_, _ = io.Copy(io.Discard, caller)
		return
	}
	replica, err := net.Dial("tcp", endpoint)
	if err != nil {
		return
	}
	go func() {
		defer replica.Close()
		_, _ = io.Copy(replica, caller)
	}()
	_, _ = io.Copy(caller, replica)
}
