package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	adminUser = "admin"
	// SchedulerUser is who a scheduler acts as unless it is given a kubeconfig. It may do anything.
	SchedulerUser = "scheduler"
)

// credentials are made anew for each cluster. One key serves TLS and signs service-account tokens.
type credentials struct {
	certificate                         []byte
	certificateFile, keyFile, tokenFile string
	adminToken, schedulerToken          string
}

// newCredentials makes a certificate for loopback and, unless it is empty, for another host:port.
func newCredentials(dir, otherAddress string) (*credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "plimsoll-test-cluster"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"localhost", metricsService + "." + metav1.NamespaceSystem + ".svc"},
	}
	if host, _, err := net.SplitHostPort(otherAddress); err == nil {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(host))
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	c := &credentials{
		certificate:     pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		certificateFile: filepath.Join(dir, "tls.crt"),
		keyFile:         filepath.Join(dir, "tls.key"),
		tokenFile:       filepath.Join(dir, "tokens.csv"),
		adminToken:      rand.Text(),
		schedulerToken:  rand.Text(),
	}
	tokens := fmt.Appendf(nil, "%s,%s,1,system:masters\n%s,%s,2,system:masters\n",
		c.adminToken, adminUser, c.schedulerToken, SchedulerUser)
	return c, errors.Join(
		os.WriteFile(c.certificateFile, c.certificate, 0o600),
		os.WriteFile(c.keyFile, keyPEM, 0o600),
		os.WriteFile(c.tokenFile, tokens, 0o600),
	)
}

func (p *ControlPlane) writeKubeconfig(token string) (path string, err error) {
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Clusters: map[string]*clientcmdapi.Cluster{
			"test": {Server: p.Config.Host, CertificateAuthorityData: p.credentials.certificate},
		},
	})
	if err != nil {
		return "", err
	}
	return p.writeFile("kubeconfig-*", text)
}

func (p *ControlPlane) writeFile(pattern string, text []byte) (path string, err error) {
	file, err := os.CreateTemp(p.Dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Close())
}

// KubeconfigFor returns the path of a kubeconfig with a real token of an existing service account.
func (c *Cluster) KubeconfigFor(namespace, serviceAccount string) string {
	c.t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}
	reply, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(c.Context(), serviceAccount, request, metav1.CreateOptions{})
	c.Must(err)
	path, err := c.writeKubeconfig(reply.Status.Token)
	c.Must(err)
	return path
}
