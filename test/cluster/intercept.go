package cluster

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// An Interceptor handles a request that is on its way to the API server. It may pass it on, or not.
type Interceptor func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

// Intercept returns a kubeconfig with the same user as this one, whose requests go to the interceptor.
func (c *Cluster) Intercept(kubeconfig string, intercept Interceptor) string {
	c.t.Helper()
	target, err := url.Parse(c.Config.Host)
	c.Must(err)
	apiServer := httputil.NewSingleHostReverseProxy(target)
	apiServer.ErrorLog = log.New(io.Discard, "", 0) // a killed client is no news
	apiServer.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	c.Must(err)

	certificate, err := tls.LoadX509KeyPair(c.credentials.certificateFile, c.credentials.keyFile)
	c.Must(err)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, apiServer) }))
	proxy.TLS, proxy.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}}, true
	proxy.StartTLS()
	c.t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})

	config, err := clientcmd.LoadFromFile(kubeconfig)
	c.Must(err)
	for _, cluster := range config.Clusters {
		cluster.Server = proxy.URL
	}
	text, err := clientcmd.Write(*config)
	c.Must(err)
	path, err := c.writeFile("kubeconfig-*", text)
	c.Must(err)
	return path
}
