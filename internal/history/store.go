package history

import (
	"bytes"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
)

const (
	storeKey       = "plimsoll-history" // of the ConfigMap's binaryData. Its other keys are left alone.
	requestTimeout = 5 * time.Second

	// Each write sends the whole store through etcd and to every watcher of ConfigMaps, so a large one waits longer.
	leastSamplesPerSave = 4
	bytesPerSample      = 32 << 10
)

// Read returns the stored history, or nil if there is none yet.
func Read(ctx context.Context, client kubernetes.Interface, name types.NamespacedName) ([]byte, error) {
	found, err := client.CoreV1().ConfigMaps(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case found.BinaryData[storeKey] == nil && len(found.Data)+len(found.BinaryData) > 0:
		return nil, errForeign
	}
	return found.BinaryData[storeKey], nil
}

var errForeign = errors.New("the ConfigMap holds other data, and no history")

// Store keeps a history in a ConfigMap. It is for one goroutine.
type Store struct {
	history *History
	client  kubernetes.Interface
	name    types.NamespacedName

	loaded    bool
	written   []byte
	complaint string // the last one logged
	samples   int    // since the last write
	dropped   Alarm
}

// NewStore makes no request.
func NewStore(history *History, client kubernetes.Interface, name types.NamespacedName) *Store {
	return &Store{history: history, client: client, name: name}
}

// Load adds the stored history to the one in memory, and says whether the store may be written.
func (s *Store) Load(ctx context.Context) (writable bool) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	data, err := Read(ctx, s.client, s.name)
	if err != nil && !errors.Is(err, errForeign) {
		s.complain(ctx, err, "Cannot read usage.store: history is kept in memory only, until it can be read")
		return false
	}
	if data != nil && !bytes.Equal(data, s.written) {
		err = s.history.Restore(data)
	}
	if errors.Is(err, ErrLaterRelease) {
		s.complain(ctx, err, "Leaving usage.store alone: history is kept in memory only")
		return false
	}
	if err != nil {
		s.complain(ctx, err, "Cannot use what is in usage.store: history begins anew, under the key "+storeKey)
	}
	s.loaded, s.written = true, data
	return true
}

// Sampled is to be called after each sample. It saves the history when that is due, and at once
// after an OOM kill or an eviction, lest the next leader lower the requests of that workload again.
func (s *Store) Sampled(ctx context.Context) {
	if s.samples++; s.history.takeUrgent() || s.samples >= max(leastSamplesPerSave, len(s.written)/bytesPerSample) {
		s.samples = 0
		s.save(ctx)
	}
}

// save writes the history if it has changed. It reads first, so that it loses nothing that another has written.
func (s *Store) save(ctx context.Context) {
	last := s.written
	data, dropped := s.history.Encode()
	if s.loaded && bytes.Equal(data, last) || !s.Load(ctx) {
		return
	}
	if !bytes.Equal(s.written, last) {
		data, dropped = s.history.Encode()
	}
	s.dropped.Raise(ctx, "store", "usage.store is full: these records of like pods and workloads will not outlast a restart", dropped)
	if bytes.Equal(data, s.written) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// Unlike a create, an apply can be granted for one name alone.
	wanted := applycore.ConfigMap(s.name.Name, s.name.Namespace).WithBinaryData(map[string][]byte{storeKey: data})
	if _, err := s.client.CoreV1().ConfigMaps(s.name.Namespace).Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: "plimsoll", Force: true}); err != nil {
		s.complain(ctx, err, "Cannot write usage.store: history is kept in memory only, until it can be written")
		return
	}
	s.written, s.complaint = data, ""
}

// complain logs a trouble once, however long it lasts.
func (s *Store) complain(ctx context.Context, err error, message string) {
	if s.complaint != message {
		klog.FromContext(ctx).Error(err, message, "configMap", s.name)
	}
	s.complaint = message
}
