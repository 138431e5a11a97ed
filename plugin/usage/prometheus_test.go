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
		{PrometheusConfig{URL: secure, CAFile: prose}, "caFile: " + prose + " holds no PEM"},
		{PrometheusConfig{URL: "http://127.0.0.1", CAFile: prose}, "caFile: needs an https URL"},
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
		{"cut short", say(start + `[{"metric":{"pod":"a"`), "not a result"},
		{"no list", say(start + `{}}}`), "not a list"},
		{"odd labels", say(start + `[{"metric":7}]}}`), "reading series 1"},
		{"no value", say(start + `[{"metric":{"namespace":"a","pod":"b"}}]}}`), "none has a usable value"},
		{"odd value", say(start + `[{"metric":{"namespace":"a","pod":"b"},"value":[1]}]}}`), "none has a usable value"},
		{"a redirect", http.RedirectHandler("/login", http.StatusFound), "302 Found"},
		{"too many series", say(start + "[" + strings.Repeat("{},", maxReplySeries) + "{}]}}"), "over 500000 series"},
		{"endless", http.HandlerFunc(endless), "over 96 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := httptest.NewServer(test.handler)
			defer server.Close()
			source, err := NewPrometheus(PrometheusConfig{URL: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := source.Sample(t.Context()); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
