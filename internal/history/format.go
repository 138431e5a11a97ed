package history

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The stored form is little-endian: the magic, a version, and in version 1 the rest of the header,
// the entries in order of key, and a CRC-32 of all that. Every later release must read version 1.
const (
	magic   = "plimsoll-history"
	version = 1
	// An entry is 32 bytes, so this many are under 512KiB even in the base64 of an API reply.
	maxStored = 12_000
	maxBytes  = 512 << 10
)

type header struct {
	Magic   [len(magic)]byte
	Version uint32
	SinceS  uint32
}

type entry struct {
	Key   podinfo.LikeKey
	Usage cshim.StoredUsage
}

// ErrLaterRelease is the error for a history that this release cannot read, and must not replace.
var ErrLaterRelease = errors.New("a later release of Plimsoll wrote it")

// Encode returns the start sizes and peaks that are most worth keeping. The same history gives the same bytes.
func (h *History) Encode() []byte {
	h.mutex.Lock()
	entries := make([]entry, 0, len(h.records))
	for key, r := range h.records {
		if r.Stored.Start[cshim.Memory] > 0 || r.Stored.Peak > 0 {
			entries = append(entries, entry{key, r.Stored})
		}
	}
	head := header{[len(magic)]byte([]byte(magic)), version, uint32(h.since.Unix())}
	h.mutex.Unlock()

	entries, _ = mostUseful(entries, maxStored)
	slices.SortFunc(entries, byKey)
	data, _ := binary.Append(nil, binary.LittleEndian, head) // which fails only on a type of no fixed size
	data, _ = binary.Append(data, binary.LittleEndian, entries)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// Restore adds what Encode returned, in this process or another. On an error it adds nothing.
func (h *History) Restore(data []byte) error {
	head, entries, err := decode(data)
	if err != nil {
		return err
	}
	period := h.thisPeriod()
	inSteps(&h.mutex, entries, func(e entry) {
		if r := h.recordOf(e.Key); r != nil {
			if r.Restore(e.Usage); r.pods == 0 {
				r.Summarize(nil, period)
			}
		}
	})
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if since := time.Unix(int64(head.SinceS), 0); since.Before(h.since) {
		h.since = since
	}
	return nil
}

func decode(data []byte) (head header, entries []entry, err error) {
	read, err := binary.Decode(data, binary.LittleEndian, &head)
	switch {
	case err != nil || string(head.Magic[:]) != magic:
		return head, nil, errors.New("it is not a history that Plimsoll wrote")
	case head.Version > version:
		return head, nil, fmt.Errorf("%w, in version %d", ErrLaterRelease, head.Version)
	case len(data) > maxBytes:
		return head, nil, fmt.Errorf("it is over %dKiB", maxBytes>>10)
	}
	end, entrySize := len(data)-crc32.Size, binary.Size(entry{})
	if end < read || (end-read)%entrySize != 0 || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return head, nil, errors.New("it is damaged: its checksum does not match")
	}
	entries = make([]entry, (end-read)/entrySize)
	_, err = binary.Decode(data[read:end], binary.LittleEndian, entries)
	return head, entries, err
}

func byKey(a, b entry) int {
	return cmp.Or(bytes.Compare(a.Key.Namespace[:], b.Key.Namespace[:]), bytes.Compare(a.Key.Set[:], b.Key.Set[:]))
}

// mostUseful lets the namespaces take turns, each with its largest pods first, so that a tenant with
// many workloads cannot push out the others'.
func mostUseful(entries []entry, limit int) (kept, dropped []entry) {
	if len(entries) <= limit {
		return entries, nil
	}
	size := func(e entry) uint32 { return max(e.Usage.Peak, e.Usage.Start[cshim.Memory]) }
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(size(b), size(a)), byKey(a, b)) })
	var turns [][]entry
	taken := map[[4]byte]int{}
	for _, e := range entries {
		turn := taken[e.Key.Namespace]
		if taken[e.Key.Namespace]++; turn == len(turns) {
			turns = append(turns, nil)
		}
		turns[turn] = append(turns[turn], e)
	}
	entries = slices.Concat(turns...)
	return entries[:limit], entries[limit:]
}
