package usage

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// What a real Prometheus can be made to say is tested against one, in test/prometheus.

func TestPrometheusConfigErrorsNameTheField(t *testing.T) {
	prose := filepath.Join(t.TempDir(), "prose")
	if err := os.WriteFile(prose, []byte("two secret words"), 0o600); err != nil {
		t.Fatal(err)
	}
	const secure = "https://127.0.0.1"
	for _, test := range []struct {
		config PrometheusConfig
		want   string
	}{
		{PrometheusConfig{}, "url: must be"},
		{PrometheusConfig{URL: "prometheus:9090"}, "url: must be"},
		{PrometheusConfig{URL: "ftp://me:secret@127.0.0.1"}, "url: must be"},
		{PrometheusConfig{URL: "http://:9090"}, "url: must be"},
		{PrometheusConfig{URL: secure, TokenFile: prose + "-absent"}, "tokenFile: open"},
		{PrometheusConfig{URL: secure, TokenFile: prose}, "tokenFile: " + prose + " must hold one token"},
		{PrometheusConfig{URL: secure, CAFile: prose + "-absent"}, "caFile: open"},
		{PrometheusConfig{URL: secure, CAFile: prose}, "caFile: want PEM certificates in " + prose},
		{PrometheusConfig{URL: "http://127.0.0.1", CAFile: prose}, "caFile: needs an https URL"},
		{PrometheusConfig{URL: secure, Tenant: "a\r\nb: c"}, "tenant: "},
		{PrometheusConfig{URL: secure, Tenant: "a", TenantHeader: "Tenant:"}, "tenantHeader: \"Tenant:\" is not"},
		{PrometheusConfig{URL: secure, Matchers: `a="b"} or up{`}, "matchers: must be"},
		{PrometheusConfig{URL: secure, Queries: PrometheusQueries{PodCPU: "a", ContainerCPU: "b"}}, "queries: give both"},
		{PrometheusConfig{URL: secure, TenantHeader: "Tenant"}, "tenantHeader: needs"},
		{PrometheusConfig{URL: secure, TokenFile: prose, SigV4: PrometheusSigV4{Region: "r"}}, "sigv4: cannot stand beside"},
		{PrometheusConfig{URL: "https://me:secret@127.0.0.1"}, "url: must not hold a password"},
		{PrometheusConfig{URL: "https://me:secret/x@127.0.0.1"}, "url: must be"},
		{PrometheusConfig{URL: "https://me@127.0.0.1", SigV4: PrometheusSigV4{Region: "r"}}, "sigv4: cannot stand beside"},
	} {
		_, err := NewPrometheus(test.config)
		if err == nil || !strings.HasPrefix(err.Error(), "usage.prometheus."+test.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v, want usage.prometheus.%s and no secret", test.config, err, test.want)
		}
	}
}

func TestPrometheusRefusesWhatIsNotAResult(t *testing.T) {
	const start = `{"status":"success","data":{"resultType":"vector","result":`
	say := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		chunk := make([]byte, 1<<20)
		for {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
	for _, test := range []struct {
		name    string
		handler http.Handler
		want    string
	}{
		{"no body", say(""), "not a result"},
		{"a login page", say("<html>\x1b[2J"), `"<html>\x1b[2J"`},
		{"cut short", say(start + `[{"metric":{"pod":"a"`), "bad_response"},
		{"other JSON", say(`{"hello":"\u001b[2J"}`), "cannot be read"},
		{"no data", say(`{"status":"success","data":null}`), "cannot be read"},
		{"no list", say(start + `{}}}`), "cannot be read"},
		{"odd labels", say(start + `[{"metric":7}]}}`), "cannot be read"},
		{"odd value", say(start + `[{"metric":{"namespace":"a","pod":"b"},"value":[1,"lots"]}]}}`), "cannot be read"},
		{"no series", say(start + `[null]}}`), "none has a usable value"},
		{"no value", say(start + `[{"metric":{"namespace":"a","pod":"b"}}]}}`), "none has a usable value"},
		{"a histogram", say(start + `[{"metric":{"namespace":"a","pod":"b"},"histogram":[1,{"count":"1","sum":"1"}]}]}}`), "none has a usable value"},
		{"an error", say(`{"status":"error","errorType":"timeout","error":"slow\u001b[2J"}`), `"slow\x1b[2J"`},
		{"a store is down", say(start + `[]},"warnings":["PromQL info: fine","no store\n"]}`), `partial: "no store\n"`},
		{"partial for VictoriaMetrics", say(start + `[]},"isPartial":true}`), "partial"},
		{"a remark on the query", say(start + `[]},"warnings":["PromQL info: metric might not be a counter"]}`), "of 0 series"},
		{"a redirect", http.RedirectHandler("/login", http.StatusFound), "302 Found"},
		{"too many series", say(start + "[" + strings.Repeat(`{"metric":{}},`, maxReplySeries) + `{"metric":{}}]}}`), "over 500000 series"},
		{"endless", http.HandlerFunc(endless), "over 96 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := httptest.NewServer(test.handler)
			defer server.Close()
			source, err := NewPrometheus(PrometheusConfig{URL: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := source.Sample(t.Context()); err == nil || !strings.Contains(err.Error(), test.want) || strings.ContainsAny(err.Error(), "\x1b\n") {
				t.Errorf("got %v, want one plain line with %q", err, test.want)
			}
		})
	}
}
