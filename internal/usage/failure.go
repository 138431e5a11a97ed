package usage

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

// trouble is a kind of failure, in words that name no host, path or credential.
type trouble string

const (
	unreachable trouble = "the server could not be reached"
	refused     trouble = "the server refused access"
	unreadable  trouble = "the reply was not a result"
	partial     trouble = "the reply was partial"
	tooSlow     trouble = "the server took too long"
	tooLarge    trouble = "the query failed, or was over a limit"
)

// failure is the error of one request. Its text names the host, and may quote the server or a proxy.
type failure struct {
	error
	trouble trouble
}

func (f *failure) Unwrap() error { return f.error }

// Summary words a source's error for a snapshot or a page, which may be passed on to anyone.
func Summary(err error) string {
	if f, ok := errors.AsType[*failure](err); ok {
		return strings.Replace(err.Error(), f.Error(), string(f.trouble), 1)
	}
	return err.Error()
}

func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func troubleOf(err error) trouble {
	_, overSize := errors.AsType[*http.MaxBytesError](err)
	_, failedToSend := errors.AsType[*url.Error](err)
	screened, _ := errors.AsType[screeningError](err)
	refusal, answered := errors.AsType[*promv1.Error](err)
	dialing, failedOnSocket := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errPartial):
		return partial
	case isRefusal(screened.status):
		return refused
	case failedOnSocket && dialing.Op == "dial":
		return unreachable
	case errors.Is(err, context.DeadlineExceeded) || screened.status == http.StatusGatewayTimeout:
		return tooSlow
	// Each kind of server words its limits in a way of its own, so any query that it rejects may be over one.
	case overSize || errors.Is(err, errTooLarge) || answered && refusal.Type != promv1.ErrBadResponse:
		return tooLarge
	case failedToSend:
		return unreachable
	}
	return unreadable
}

// lessMayDo says whether a smaller query might be answered.
func lessMayDo(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && (f.trouble == tooSlow || f.trouble == tooLarge)
}
