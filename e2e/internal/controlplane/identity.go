package controlplane

import (
	"context"
	"net/http"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Identity is a way to call the API server as one user.
type Identity struct {
	// Config is not throttled. Copy it before changing it.
	Config *rest.Config
	// Kubeconfig is the path of a file that says the same.
	Kubeconfig string
	// KeyPair is empty for a service account.
	KeyPair
}

// NewIdentity issues a client certificate for a user.
func (c *ControlPlane) NewIdentity(user string, groups ...string) (Identity, error) {
	pair, err := c.ca.issueClient(user, groups)
	if err != nil {
		return Identity{}, err
	}
	return c.identity(&clientcmdapi.AuthInfo{ClientCertificate: pair.CertFile, ClientKey: pair.KeyFile})
}

// ServiceAccount requests a token for an account that exists. It lasts an hour.
func (c *ControlPlane) ServiceAccount(ctx context.Context, namespace, name string) (Identity, error) {
	accounts := c.Client.CoreV1().ServiceAccounts(namespace)
	granted, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return Identity{}, err
	}
	return c.identity(&clientcmdapi.AuthInfo{Token: granted.Status.Token})
}

func (c *ControlPlane) identity(user *clientcmdapi.AuthInfo) (Identity, error) {
	const name = "atmostone-test"
	kubeconfig := clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + c.address.String(), CertificateAuthority: c.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
	}
	file, err := os.CreateTemp(c.Dir, "kubeconfig-")
	if err != nil {
		return Identity{}, err
	}
	defer file.Close()
	if err := clientcmd.WriteToFile(kubeconfig, file.Name()); err != nil {
		return Identity{}, err
	}
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return Identity{}, err
	}
	config.QPS = -1
	if network := c.options.Network; network != nil {
		config.Dial, config.Proxy = network.Dial, http.ProxyURL(nil)
	}
	pair := KeyPair{CertFile: user.ClientCertificate, KeyFile: user.ClientKey}
	return Identity{Config: config, Kubeconfig: file.Name(), KeyPair: pair}, nil
}
