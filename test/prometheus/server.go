// Package prometheus runs a real Prometheus server for tests.
package prometheus

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Server is a Prometheus on loopback, which stops when its test ends.
type Server struct {
	URL string
}

// Start runs a server with this prometheus.yml, and with history, in OpenMetrics, already stored.
func Start(t testing.TB, config, history string) *Server {
	t.Helper()
	data := t.TempDir()
	if history != "" {
		data = Backfill(t, func(out io.Writer) { _, _ = io.WriteString(out, history) })
	}
	return Serve(t, config, data)
}

// Backfill stores what is written, in OpenMetrics, and returns the folder.
func Backfill(t testing.TB, write func(io.Writer)) (data string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "history"))
	if err != nil {
		t.Fatal(err)
	}
	out := bufio.NewWriter(file)
	write(out)
	_, _ = out.WriteString("# EOF\n") // Flush returns any error
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		t.Fatal(err)
	}
	// promtool reads the whole file again for each block, so the blocks are long.
	data = t.TempDir()
	backfill := exec.CommandContext(t.Context(), "promtool", "tsdb", "create-blocks-from", "--max-block-duration", "500h", "openmetrics", file.Name(), data)
	if output, err := backfill.CombinedOutput(); err != nil {
		t.Fatalf("promtool (`.ci/need prometheus` installs it): %v\n%s", err, output)
	}
	return data
}

// Serve runs a server on a folder of data, which no other may be using.
func Serve(t testing.TB, config, data string, flags ...string) *Server {
	t.Helper()
	configFile := filepath.Join(t.TempDir(), "prometheus.yml")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	address := freeAddress(t)
	var log strings.Builder
	command := exec.CommandContext(t.Context(), "prometheus", "--config.file", configFile,
		"--storage.tsdb.path", data, "--storage.tsdb.retention.time", "100y", "--web.listen-address", address)
	command.Args = append(command.Args, flags...)
	command.Stderr = &log
	if err := command.Start(); err != nil {
		t.Fatalf("prometheus (`.ci/need prometheus` installs it): %v", err)
	}
	ready := false
	t.Cleanup(func() {
		_ = command.Wait() // the test's context has killed it
		if !ready {
			t.Log(log.String())
		}
	})

	server := &Server{URL: "http://" + address}
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			_, err := server.Count(ctx, "up")
			return err == nil, nil
		})
	if ready = err == nil; !ready {
		t.Fatalf("Prometheus did not start: %v", err)
	}
	return server
}

// Count returns how many series a query gives now.
func (s *Server) Count(ctx context.Context, query string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/api/v1/query?query="+url.QueryEscape(query), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Error string
		Data  struct{ Result []json.RawMessage }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s: %s %s", query, response.Status, reply.Error)
	}
	return len(reply.Data.Result), nil
}

func freeAddress(t testing.TB) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}
