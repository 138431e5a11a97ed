package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The stored form is little-endian, and every later release must read each version of it:
//
//	version 1: header, then a likeEntry for each record
//	version 2: header, a uint32 count of the records left out, then for each record a likeEntry, an
//	           entryTail and as many of cshim.StoredContainer as that says, each without its Steadiness
//	version 3: the same, with the Steadiness
//
// The records are in order of key, and a CRC-32 of all that comes last.
const (
	magic    = "plimsoll-history"
	version  = 3
	maxBytes = 900 << 10 // a ConfigMap holds 1MiB
)

type header struct {
	Magic   [len(magic)]byte
	Version uint32
	SinceS  uint32
}

type likeEntry struct {
	Key   podinfo.LikeKey
	Usage cshim.StoredUsage
}

type entryTail struct {
	By         podinfo.Likeness
	Containers uint8
}

var (
	frameSize     = binary.Size(header{}) + binary.Size(uint32(0)) + crc32.Size
	entrySize     = binary.Size(likeEntry{}) + binary.Size(entryTail{})
	containerSize = binary.Size(cshim.StoredContainer{})
)

// ErrLaterRelease is the error for a history that this release cannot read, and must not replace.
var ErrLaterRelease = errors.New("a later release of Plimsoll wrote it")

var errDamaged = errors.New("it is damaged: its checksum or its length does not match")

// Encode returns the records that are most worth keeping, and counts the others. The same history gives the same bytes.
func (h *History) Encode() ([]byte, Dropped) {
	h.mutex.Lock()
	keys := slices.AppendSeq(make([]podinfo.LikeKey, 0, len(h.records)), maps.Keys(h.records))
	head := header{[len(magic)]byte([]byte(magic)), version, uint32(h.since.Unix())}
	h.mutex.Unlock()
	entries := make([]entry, 0, len(keys))
	inSteps(&h.mutex, keys, func(key podinfo.LikeKey) {
		r := h.records[key]
		if r == nil {
			return
		}
		e := r.entry(key)
		for i := range r.containers {
			if stored, worthStoring := r.containers[i].Stored(); worthStoring {
				e.containers = append(e.containers, stored)
			}
		}
		if e.size > 0 {
			entries = append(entries, e)
		}
	})
	entries, rest := mostUseful(entries, maxBytes-frameSize, func(e entry) int { return entrySize + len(e.containers)*containerSize })
	dropped := droppedOf(rest)
	slices.SortFunc(entries, byKey)

	var data bytes.Buffer
	write := func(value any) { _ = binary.Write(&data, binary.LittleEndian, value) } // which fails only on a type of no fixed size
	write(head)
	write(uint32(dropped.Total()))
	for _, e := range entries {
		write(e.likeEntry)
		write(entryTail{e.by, uint8(len(e.containers))})
		write(e.containers)
	}
	write(crc32.ChecksumIEEE(data.Bytes()))
	return data.Bytes(), dropped
}

// Restore adds what Encode returned, in this release or an earlier one. On an error it adds nothing.
func (h *History) Restore(data []byte) error {
	stored, err := decode(data)
	if err != nil {
		return err
	}
	h.add(stored.entries, time.Unix(int64(stored.SinceS), 0))
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.unstored = int(stored.leftOut)
	return nil
}

// add merges in records that began at an earlier time.
func (h *History) add(entries []entry, since time.Time) {
	period := h.thisPeriod()
	inSteps(&h.mutex, entries, func(e entry) {
		r := h.recordOf(podinfo.Like{Key: e.Key, By: e.by})
		if r == nil {
			return
		}
		r.Restore(e.Usage)
		for _, earlier := range e.containers {
			if container := h.containerOf(r, earlier.ID); container != nil {
				container.Restore(earlier, period)
			}
		}
		if r.pods == 0 {
			h.summarize(r, nil, period)
		}
	})
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if since.Before(h.since) {
		h.since = since
	}
}

type decoded struct {
	header
	leftOut uint32
	entries []entry
}

func decode(data []byte) (stored decoded, err error) {
	read, err := binary.Decode(data, binary.LittleEndian, &stored.header)
	switch end := len(data) - crc32.Size; {
	case err != nil || string(stored.Magic[:]) != magic:
		return stored, errors.New("it is not a history that Plimsoll wrote")
	case stored.Version > version:
		return stored, fmt.Errorf("%w, in version %d", ErrLaterRelease, stored.Version)
	case len(data) > maxBytes:
		return stored, fmt.Errorf("it is over %dKiB", maxBytes>>10)
	case end < read || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		return stored, errDamaged
	}
	body, whole := bytes.NewReader(data[read:len(data)-crc32.Size]), true
	next := func(value any) { whole = whole && binary.Read(body, binary.LittleEndian, value) == nil }
	if stored.Version >= 2 {
		next(&stored.leftOut)
	}
	for whole && body.Len() > 0 {
		var e entry
		if next(&e.likeEntry); stored.Version >= 2 {
			var tail entryTail
			next(&tail)
			e.by, e.containers = tail.By, make([]cshim.StoredContainer, tail.Containers)
			for i := range e.containers {
				c := &e.containers[i]
				for _, field := range []any{&c.ID, &c.SeenS, &c.WatchedS, &c.MostCPU, &c.CPUFigures, &c.Memory, &c.CPUMarks} {
					next(field)
				}
				if c.Steadiness.SteadyS = c.WatchedS; stored.Version >= 3 {
					next(&c.Steadiness)
				}
			}
		}
		stored.entries = append(stored.entries, e)
	}
	if !whole {
		return stored, errDamaged
	}
	return stored, nil
}
