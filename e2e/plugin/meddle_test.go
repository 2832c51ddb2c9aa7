package plugin_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/rest"
)

// meddle is `meddle KUBECTL-ARGS...`. It sets $MEDDLER to a way to the API server on which that kubectl
// command runs just before the first patch, and so between the plugin's read and its write.
func (s *scene) meddle(ts *testscript.TestScript, args []string) {
	target, err := url.Parse(s.cluster.Config.Host)
	ts.Check(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(s.cluster.Config)
	ts.Check(err)
	meddle := sync.OnceValues(func() (string, error) { return s.cluster.Kubectl(s.ctx, args...) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			if _, err := meddle(); err != nil {
				http.Error(w, err.Error(), http.StatusTeapot)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("MEDDLER", server.URL)
}
