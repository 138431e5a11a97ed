package history

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/test/fixture"
)

// As each version wrote what grown leaves. Every later release must read them, and find the same pods in them.
const (
	version1 = "706c696d736f6c6c2d686973746f727901000000c0615669" +
		"37a8eec10a95271244bad5400000100032000000000050004870566920b65669" +
		"37a8eec1eb178344baa7652e0000100032000000000050004870566920b65669" + "6f874090"
	version2 = "706c696d736f6c6c2d686973746f727902000000c06156690000000037a8eec10a95271244bad5400000100032000000" +
		"000050004870566920b65669040164cd28bf587e56690000000032000000030000000065000000000000000000000000" +
		"000000001616161637a8eec1eb178344baa7652e0000100032000000000050004870566920b6566906009151f9ed"
	version3 = "706c696d736f6c6c2d686973746f727903000000c06156690000000037a8eec10a95271244bad540000010003200000000005000" +
		"4870566920b65669040164cd28bf587e566900000000320000000300000000650000000000000000000000000000000016161616" +
		"00000000000000005d887df837a8eec1eb178344baa7652e0000100032000000000050004870566920b656690600c7e8ca3d"
)

func (c *cluster) restart() *cluster {
	stored, _ := c.Encode()
	next := newCluster(c.t)
	next.now = c.now
	next.check(next.Restore(stored))
	return next
}

func TestEachVersionOfTheStoreOpensAndIsWrittenAgainWhole(t *testing.T) {
	for text, want := range map[string]cshim.WorkloadUsage{
		version1: {Peak: 5 * gi}, version2: {Peak: 5 * gi, Highest: 5 * gi, CPUPeak: 50}, version3: {Peak: 5 * gi, Highest: 5 * gi, CPUPeak: 50},
	} {
		stored, _ := hex.DecodeString(text)
		c := newCluster(t)
		c.now = c.now.Add(24 * time.Hour)
		c.check(c.Restore(stored))
		for _, opened := range []*cluster{c, c.restart()} {
			got := opened.of(nightly)
			if got.Like.Start != (cshim.Amounts{cshim.Memory: gi, cshim.CPU: 50}) || got.Like.Peak != 5*gi || got.Fallback != got.Like || got.Workload != want {
				t.Errorf("version %d gives %+v", stored[len(magic)], got)
			}
			if !opened.Since().Equal(fixture.Now) {
				t.Errorf("version %d began at %v", stored[len(magic)], opened.Since())
			}
		}
	}
	writer, _ := grown(t)
	for _, c := range []*cluster{writer, writer.restart()} {
		if got, _ := c.Encode(); hex.EncodeToString(got) != version3 {
			t.Errorf("wrote %x", got)
		}
	}
}

func TestADamagedHistoryAddsNothing(t *testing.T) {
	writer, _ := grown(t)
	whole, _ := writer.Encode()
	for at := range whole {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		for _, damaged := range [][]byte{whole[:at], flipped} {
			if c := newCluster(t); c.Restore(damaged) == nil || len(c.records) > 0 {
				t.Fatalf("damage at byte %d went unnoticed", at)
			}
		}
	}
	short := bytes.Clone(whole[:len(whole)-crc32.Size-1])
	if c := newCluster(t); c.Restore(binary.LittleEndian.AppendUint32(short, crc32.ChecksumIEEE(short))) == nil || len(c.records) > 0 {
		t.Error("a record that is cut short went unnoticed")
	}
	whole[len(magic)]++
	if err := newCluster(t).Restore(whole); !errors.Is(err, ErrLaterRelease) {
		t.Errorf("the next version gives %v", err)
	}
}

func TestTheStoreHolds5000WorkloadsOfTwoContainersThroughTheirRollouts(t *testing.T) {
	const workloads = 5000
	c := newCluster(t)
	c.proxy = 64 * mi
	app := func(i, revision int) fixture.Change { return fixture.Of(fmt.Sprint("app", i), fmt.Sprint(revision)) }
	var pods []*v1.Pod
	for revision := range 3 {
		for _, pod := range pods {
			c.end(pod)
		}
		pods = nil
		for i := range workloads {
			pods = append(pods, c.run(fmt.Sprint("p", i, "-", revision), app(i, revision), withProxy))
		}
		c.after(2*time.Minute, int64(3-revision)*gi)
	}
	if _, dropped := c.Encode(); dropped.Total() > 0 {
		t.Errorf("dropped %v", dropped)
	}
	next := c.restart()
	for i := range workloads {
		if got := next.of(app(i, 2), withProxy); got.Workload.Highest != 3*gi || got.Like.Start[cshim.Memory] != gi {
			t.Fatalf("app%d: %+v", i, got)
		}
	}
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALargeClustersHistoryIsBoundedInMemoryAndInTheStore(t *testing.T) {
	const pods, workloads = 150_000, 20_000
	c := newCluster(t)
	templates := make([]*v1.Pod, workloads)
	for i := range templates {
		templates[i] = fixture.Pod("", fixture.Of(fmt.Sprint("app", i), "1"), fixture.On("n"), fixture.Started(c.now))
	}
	templates[0].Namespace = "small-tenant"
	for i := range pods {
		pod := *templates[i%workloads]
		pod.Name, pod.UID = fmt.Sprint("p", i), types.UID(fmt.Sprint("p", i))
		c.check(c.pods.Add(&pod))
	}
	before := heapBytes()
	c.after(2*time.Minute, 100*mi)
	c.latest = nil // the poller holds it in any case
	added := heapBytes() - before
	if t.Logf("history adds %.1fMi", float64(added)/float64(mi)); added > 50*mi || len(c.tracks) != pods {
		t.Errorf("the history of %d pods adds %dMi", len(c.tracks), added/mi)
	}
	stored, dropped := c.Encode()
	next := c.restart()
	if dropped.Total() < workloads || dropped.String() != fmt.Sprint("default=", next.Unstored()) {
		t.Errorf("it says that it dropped %v, and the store that it left out %d", dropped, next.Unstored())
	}
	if small := next.of(fixture.Of("app0", "1"), func(pod *v1.Pod) { pod.Namespace = "small-tenant" }); len(stored) > maxBytes || small.Like.Peak == 0 {
		t.Errorf("the store has %d bytes, and of the small tenant %+v", len(stored), small)
	}
}

func TestPodsThatMemoryHasNoRoomForAreCounted(t *testing.T) {
	c := newCluster(t)
	c.run("first", fixture.Of("first", "1"))
	c.after(time.Minute, gi)
	c.containers = maxContainers
	c.run("late", fixture.Of("late", "1"))
	c.after(time.Minute, 2*gi)
	if first, late := c.of(fixture.Of("first", "1")).Workload, c.of(fixture.Of("late", "1")).Workload; first.Highest != 2*gi || late.WatchedMs+late.Highest != 0 {
		t.Errorf("the first has %+v, and the late one %+v", first, late)
	}
	if got := c.Unrecorded().String(); got != "default=1" {
		t.Errorf("unrecorded: %s", got)
	}
}
