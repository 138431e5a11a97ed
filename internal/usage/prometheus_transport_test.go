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

func TestTheTokenIsThePasswordOfAUserInTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me@example.com" || password != "two secret words" {
			http.Error(w, "who is that?", http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"vector","result":[]}}`)
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "password")
	write := func(password string) {
		if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	write("an old secret\n")
	client, err := newPrometheusClient(PrometheusConfig{URL: "http://me%40example.com@" + server.Listener.Addr().String(), TokenFile: file})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.query(t.Context(), "up"); err == nil || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want a refusal that does not repeat the password", err)
	}
	write("two secret words\n")
	if _, err := client.query(t.Context(), "up"); err != nil {
		t.Error(err)
	}
}
