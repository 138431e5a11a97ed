package capacity

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

// ByNamespace is the one value of --by that is no label.
const ByNamespace = "namespace"

// IdleRoom says who holds the room that is requested, and not used even at the peak.
type IdleRoom struct {
	By      string   `json:"by"`
	Holders []Holder `json:"holders"` // the most idle memory first
}

// Holder is the running pods of one namespace, or with one value of a label. A pod with no figure adds only its requests.
type Holder struct {
	Name            string `json:"name"`
	Pods            int    `json:"pods"`
	MeasuredPods    int    `json:"measuredPods"`
	RequestedBytes  int64  `json:"requestedBytes"`
	UsedBytes       int64  `json:"usedBytes"`
	PeakBytes       int64  `json:"peakBytes"`
	IdleBytes       int64  `json:"idleBytes"`
	RequestedMillis int64  `json:"requestedMillis"`
	UsedMillis      int64  `json:"usedMillis"`
	PeakMillis      int64  `json:"peakMillis"`
	IdleMillis      int64  `json:"idleMillis"`
}

// FindIdleRoom needs no planner, so it is quick on any cluster.
func FindIdleRoom(ctx context.Context, world *trial.World, by string) (*IdleRoom, error) {
	in, err := takeInventory(ctx, world, "")
	if err != nil {
		return nil, err
	}
	world.Note(in.history().sentence())
	return in.idleRoom(by)
}

func (in *inventory) idleRoom(by string) (*IdleRoom, error) {
	room, byName := &IdleRoom{By: cmp.Or(by, ByNamespace), Holders: []Holder{}}, map[string]*Holder{}
	for _, p := range in.pods {
		if p.home != nil {
			name := in.holderOf(p, room.By)
			byName[name] = cmp.Or(byName[name], &Holder{Name: name})
			byName[name].add(p)
		}
	}
	if len(byName) == 1 && byName[unlabelled] != nil {
		return nil, fmt.Errorf("--by: no running pod, nor its namespace, has the label %s", by)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		room.Holders = append(room.Holders, *byName[name])
	}
	slices.SortStableFunc(room.Holders, func(a, b Holder) int { return cmp.Compare(b.IdleBytes, a.IdleBytes) })
	return room, nil
}

// holderOf falls back on the label of the pod's namespace, where a team's name is often kept.
func (in *inventory) holderOf(p *pod, by string) string {
	if by == ByNamespace {
		return p.Pod.Namespace
	}
	if namespace := in.world.Rules().Namespace(p.Pod.Namespace); namespace != nil {
		return cmp.Or(p.Pod.Labels[by], namespace.Labels[by], unlabelled)
	}
	return cmp.Or(p.Pod.Labels[by], unlabelled)
}

func (h *Holder) add(p *pod) {
	h.Pods++
	accumulate(&h.RequestedBytes, p.Request[cshim.Memory])
	accumulate(&h.RequestedMillis, p.Request[cshim.CPU])
	if !p.measured() || p.group == nil {
		return
	}
	h.MeasuredPods++
	memory, cpu := p.group.sum[cshim.Memory].Peak, p.group.sum[cshim.CPU].Peak
	accumulate(&h.UsedBytes, p.Used[cshim.Memory])
	accumulate(&h.PeakBytes, memory)
	accumulate(&h.IdleBytes, p.Request[cshim.Memory]-memory)
	accumulate(&h.UsedMillis, p.Used[cshim.CPU])
	accumulate(&h.PeakMillis, cpu)
	accumulate(&h.IdleMillis, p.Request[cshim.CPU]-cpu)
}

func (room *IdleRoom) idleBytes() (sum int64) {
	for i := range room.Holders {
		accumulate(&sum, room.Holders[i].IdleBytes)
	}
	return sum
}

// WriteCSV leaves a cell empty where nothing was measured, since 0 would be taken for a figure.
func (room *IdleRoom) WriteCSV(out io.Writer) error {
	rows := [][]string{{
		asText(room.By), "pods", "measuredPods", "requestedBytes", "usedBytes", "peakBytes", "idleBytes", "requestedMillis", "usedMillis", "peakMillis", "idleMillis",
	}}
	for _, h := range room.Holders {
		figure := func(amount int64) string {
			if h.MeasuredPods == 0 {
				return ""
			}
			return strconv.FormatInt(amount, 10)
		}
		rows = append(rows, []string{
			asText(h.Name), strconv.Itoa(h.Pods), strconv.Itoa(h.MeasuredPods),
			strconv.FormatInt(h.RequestedBytes, 10), figure(h.UsedBytes), figure(h.PeakBytes), figure(h.IdleBytes),
			strconv.FormatInt(h.RequestedMillis, 10), figure(h.UsedMillis), figure(h.PeakMillis), figure(h.IdleMillis),
		})
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// A spreadsheet would take these for a formula, a number, a truth value or a date.
var notText = regexp.MustCompile(`(?i)^([^\pL<]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*[-./ ]?\d)`)

func asText(name string) string {
	if name = screen.Clean(name); notText.MatchString(name) {
		return "'" + name
	}
	return name
}
