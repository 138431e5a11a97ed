package poller

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/test/fixture"
)

var config = args.Usage{Source: args.MetricsServer, Interval: 15 * time.Second}

// script is a source that hangs until it is given its next sample. Nil is a failure.
type script chan *usage.Sample

func (s script) Sample(ctx context.Context) (*usage.Sample, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case sample := <-s:
		if sample == nil {
			return nil, errors.New("unavailable")
		}
		return sample, nil
	}
}

// times holds the time of each figure, by name.
type times map[string]int64

func sampleOf(nodes, pods times) *usage.Sample {
	sample := &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	for name, at := range nodes {
		sample.Nodes[name] = usage.Figure{MemoryBytes: 1, AtMillis: at}
	}
	for name, at := range pods {
		sample.Pods[types.NamespacedName{Namespace: "default", Name: name}] = usage.Figure{MemoryBytes: 1, AtMillis: at}
	}
	return sample
}

func TestAMissedNodeKeepsItsFigureAndThoseOfItsPods(t *testing.T) {
	factory := informers.NewSharedInformerFactory(nil, 0)
	core := factory.Core().V1()
	for _, name := range []string{"a", "b"} {
		err := errors.Join(core.Nodes().Informer().GetStore().Add(fixture.Node(name, 1, fixture.Gi, nil)),
			core.Pods().Informer().GetStore().Add(fixture.Pod("on-"+name, fixture.On(name))))
		if err != nil {
			t.Fatal(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		source := make(script)
		var got *usage.Sample
		Start(t.Context(), config, source, factory).Subscribe(func(sample *usage.Sample) { got = sample })
		first := sampleOf(times{"a": 1, "b": 1, "deleted": 1}, times{"on-a": 1, "on-b": 1, "deleted": 1})
		for _, step := range []struct {
			name        string
			given, want *usage.Sample
		}{
			{"the first", first, first},
			{"a failure", nil, first},
			{"b is missed", sampleOf(times{"a": 2}, times{"on-a": 2}), sampleOf(times{"a": 2, "b": 1}, times{"on-a": 2, "on-b": 1})},
			{"all are missed", sampleOf(nil, nil), sampleOf(times{"a": 2, "b": 1}, times{"on-a": 2, "on-b": 1})},
			{"b moves on without its pod", sampleOf(times{"a": 2, "b": 3}, nil), sampleOf(times{"a": 2, "b": 3}, times{"on-a": 2})},
		} {
			source <- step.given
			if synctest.Wait(); !reflect.DeepEqual(got, step.want) {
				t.Errorf("%s: got %v, want %v", step.name, got, step.want)
			}
		}
	})
}

func TestAHungSourceDelaysNothingForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, began := make(script), time.Now()
		p := Start(t.Context(), config, source, informers.NewSharedInformerFactory(nil, 0))
		if p.AwaitFirst(t.Context()); time.Since(began) != firstSampleWait {
			t.Errorf("the first pod waited %v, want %v", time.Since(began), firstSampleWait)
		}
		if <-p.tried; time.Since(began) != leastTimeout {
			t.Errorf("the first attempt lasted %v, want %v", time.Since(began), leastTimeout)
		}
		want := sampleOf(times{"a": 1}, nil)
		source <- want
		synctest.Wait()
		var got *usage.Sample
		if p.Subscribe(func(sample *usage.Sample) { got = sample }); got != want {
			t.Errorf("a late subscriber got %v, want %v", got, want)
		}
	})
}
