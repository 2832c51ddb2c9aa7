package bench

import (
	"bytes"
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/programs"
)

//go:embed data/force-delete.rego
var forceDeleteRego []byte

// server is a webhook in a process of its own, so that its CPU time is its alone.
type server struct {
	*process.Process
	name, url   string
	certificate []byte
	client      *http.Client
}

func (s *server) String() string { return s.name }

// endpoint is where a server listens, and with which files.
type endpoint struct{ address, certFile, keyFile string }

func startServer(ctx context.Context, c *cluster, name, path string, command func(endpoint) *exec.Cmd) (*server, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPoolFromBytes(certificate)
	if err != nil {
		return nil, err
	}
	at := endpoint{address: process.Loopback(port)}
	if at.certFile, err = c.write(name+".crt", certificate); err != nil {
		return nil, err
	}
	if at.keyFile, err = c.write(name+".key", key); err != nil {
		return nil, err
	}
	// With its own TLS configuration a transport speaks HTTP/1.1, as the API server does to a Service.
	s := &server{name: name, url: "https://" + at.address + path, certificate: certificate, client: &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: reviewWidth, DisableCompression: true},
	}}
	if s.Process, err = process.Start(command(at), filepath.Join(c.Dir, name+".log")); err != nil {
		return nil, err
	}
	err = s.Await(ctx, func(ctx context.Context) error {
		connection, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(ctx, "tcp", at.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	if err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

func (s *server) post(ctx context.Context, review []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(review))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

// startChild runs this program again, as a server. See ServeChild.
func startChild(ctx context.Context, c *cluster, as role) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	env, err := chartEnv()
	if err != nil {
		return nil, err
	}
	return startServer(ctx, c, string(as), "/", func(at endpoint) *exec.Cmd {
		cmd := exec.Command(self, childArgument, string(as), at.address, at.certFile, at.keyFile, c.guardAccount.Kubeconfig)
		cmd.Env = append(os.Environ(), env...)
		return cmd
	})
}

// startOPA gives OPA its fastest settings, and of each node only what the rule reads.
func startOPA(ctx context.Context, c *cluster, nodes []*corev1.Node) (*server, error) {
	type condition struct {
		Type   corev1.NodeConditionType `json:"type"`
		Status corev1.ConditionStatus   `json:"status"`
	}
	type slimNode struct {
		Spec   corev1.NodeSpec `json:"spec"`
		Status struct {
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}
	byName := map[string]slimNode{}
	for _, node := range nodes {
		slim := slimNode{Spec: corev1.NodeSpec{Taints: node.Spec.Taints}}
		for _, each := range node.Status.Conditions {
			if each.Type == corev1.NodeReady {
				slim.Status.Conditions = []condition{{each.Type, each.Status}}
			}
		}
		byName[node.Name] = slim
	}
	data, err := json.Marshal(map[string]map[string]slimNode{"nodes": byName})
	if err != nil {
		return nil, err
	}
	dataFile, err := c.write("nodes.json", data)
	if err != nil {
		return nil, err
	}
	ruleFile, err := c.write("force-delete.rego", forceDeleteRego)
	if err != nil {
		return nil, err
	}
	opa, err := programs.Path(ctx, programs.OPA)
	if err != nil {
		return nil, err
	}
	return startServer(ctx, c, "OPA", "/", func(at endpoint) *exec.Cmd {
		return exec.Command(opa, "run", "--server", "--skip-version-check", "--log-level=error", "--optimize-store-for-read-speed",
			"--addr="+at.address, "--tls-cert-file="+at.certFile, "--tls-private-key-file="+at.keyFile, ruleFile, dataFile)
	})
}
