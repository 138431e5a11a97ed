package usage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
)

// PrometheusSigV4 signs queries for Amazon Managed Service for Prometheus, with the credentials
// that the AWS SDK finds. The zero value signs nothing.
type PrometheusSigV4 struct {
	Region string `json:"region,omitempty"`
}

const amazonPrometheusService = "aps"

// signer fetches credentials for a query, within its deadline. Prometheus's own sigv4 package
// fetches them at start and with no deadline, so an outage of STS would stop the scheduler.
type signer struct {
	next        http.RoundTripper
	region      string
	credentials aws.CredentialsProvider
	sigv4       *sigv4.Signer
}

func newSigner(config PrometheusSigV4, next http.RoundTripper) (http.RoundTripper, error) {
	loaded, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(config.Region),
		awsconfig.WithCredentialsCacheOptions(func(options *aws.CredentialsCacheOptions) {
			options.ExpiryWindow = prometheusTimeout // so that none expires during a query
		}))
	if err != nil {
		return nil, err
	}
	return &signer{next: next, region: config.Region, credentials: loaded.Credentials, sigv4: sigv4.NewSigner()}, nil
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("usage.prometheus.sigv4: no AWS credentials: %w", err)
	}
	request = request.Clone(ctx)
	var body []byte
	if request.Body != nil {
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	// client_golang sets this with no value. It is never sent, so a signature must not cover it.
	request.Header.Del("Idempotency-Key")
	hash := sha256.Sum256(body)
	err = s.sigv4.SignHTTP(ctx, credentials, request, hex.EncodeToString(hash[:]), amazonPrometheusService, s.region, time.Now())
	if err != nil {
		return nil, fmt.Errorf("usage.prometheus.sigv4: %w", err)
	}
	return s.next.RoundTrip(request)
}
