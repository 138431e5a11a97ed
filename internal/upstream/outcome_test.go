package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/test/fixture"
)

// podReader answers every Get with what it is told.
type podReader struct {
	coreclient.PodInterface
	get func() (*v1.Pod, error)
}

func (r podReader) Pods(string) coreclient.PodInterface { return r }

func (r podReader) Get(context.Context, string, metav1.GetOptions) (*v1.Pod, error) { return r.get() }

// The clock is synctest's, so no real time passes.
func TestABindingEndsOnceItsOutcomeIsKnown(t *testing.T) {
	var (
		pods        = v1.Resource("pods")
		denied      = apierrors.NewForbidden(pods, "web", errors.New("by a policy"))
		conflict    = apierrors.NewConflict(pods, "web", errors.New("already assigned"))
		unbound     = fixture.Pod("web")
		bound       = fixture.Pod("web", fixture.On("a"))
		namesake    = fixture.Pod("web", fixture.On("a"), func(pod *v1.Pod) { pod.UID = "another" })
		terminating = fixture.Pod("web", func(pod *v1.Pod) { pod.DeletionTimestamp = &metav1.Time{} })
	)
	for name, c := range map[string]struct {
		replies []error // to the bindings; the last one repeats
		stored  *v1.Pod // or nil if it is gone
		outage  time.Duration
		bound   bool
		after   time.Duration // at the earliest, and at most a pause later
	}{
		"stored, and the reply lost":      {replies: []error{io.EOF}, stored: bound, bound: true},
		"stored by the binder's own try":  {replies: []error{conflict}, stored: bound, bound: true},
		"stored, and then a long outage":  {replies: []error{io.EOF}, stored: bound, outage: time.Hour, bound: true, after: time.Hour},
		"lost, and then a long outage":    {replies: []error{io.EOF}, stored: unbound, outage: time.Hour, after: time.Hour},
		"lost, and sent again":            {replies: []error{io.EOF, nil}, stored: unbound, bound: true},
		"lost, and then refused":          {replies: []error{io.EOF, denied}, stored: unbound, after: longestRequest},
		"the server fails every time":     {replies: []error{apierrors.NewInternalError(io.EOF)}, stored: unbound, after: longestRequest},
		"the server gives up waiting":     {replies: []error{apierrors.NewTimeoutError("slow", 0)}, stored: unbound, after: longestRequest},
		"refused":                         {replies: []error{denied, nil}, stored: unbound},
		"bound elsewhere":                 {replies: []error{io.EOF}, stored: fixture.Pod("web", fixture.On("b"))},
		"deleted":                         {replies: []error{io.EOF}},
		"being deleted":                   {replies: []error{io.EOF}, stored: terminating},
		"replaced by another of its name": {replies: []error{io.EOF}, stored: namesake},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, tries := time.Now(), 0
			reader := podReader{get: func() (*v1.Pod, error) {
				switch {
				case time.Since(began) < c.outage:
					return nil, io.EOF
				case c.stored == nil:
					return nil, apierrors.NewNotFound(pods, "web")
				}
				return c.stored, nil
			}}
			status := bindUntilKnown(t.Context(), reader, unbound, "a", func() *fwk.Status {
				tries++
				if err := c.replies[min(tries, len(c.replies))-1]; err != nil {
					return fwk.AsStatus(fmt.Errorf("running Bind plugin: %w", err))
				}
				return nil
			})
			if took := time.Since(began); status.IsSuccess() != c.bound || took < c.after || took > c.after+longestPause {
				t.Errorf("%s: got %v after %v, want bound=%t after %v", name, status, took, c.bound, c.after)
			}
		})
	}
}
