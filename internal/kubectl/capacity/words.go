package capacity

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// The sentences that the terminal and the page share.

func (r *Report) isMeasured() bool { return r.History.MeasuredNodes > 0 }

func (r *Report) headline() string {
	now := screen.Count(r.Nodes.Now, "node")
	if !r.isMeasured() {
		return fmt.Sprintf("%s now. By requests alone the pods fit on %d, but without usage figures that is no saving to count on.", now, r.Nodes.Needed)
	}
	return fmt.Sprintf("%s now. The pods need %d, or %d if each memory request were its peak plus %d%%.", now, r.Nodes.Needed, r.Nodes.NeededIfResized, r.MarginPercent)
}

func (r *Report) costSentence() string {
	c := r.Cost
	text := fmt.Sprintf("%s now, %s needed%s", c.money(c.Now), c.money(c.Needed), bracketed(r.saving(c.Needed)))
	if r.isMeasured() {
		text += fmt.Sprintf(", %s if resized%s", c.money(c.NeededIfResized), bracketed(r.saving(c.NeededIfResized)))
	}
	return text + "."
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// saving is empty where none can be promised.
func (r *Report) saving(then float64) string {
	switch c := r.Cost; {
	case !r.isMeasured() || len(c.UnpricedPools) > 0 || then == c.Now:
		return ""
	case then > c.Now:
		return c.money(then-c.Now) + " more"
	default:
		return "saves " + c.money(c.Now-then)
	}
}

// money keeps the fractions of a cent that prices by the hour have.
func (c *Cost) money(amount float64) string {
	decimals := 2
	if c.Now < 10 {
		decimals = 3
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(amount, 'f', decimals, 64), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	if strings.Trim(fraction, "0") == "" {
		return c.Currency + whole
	}
	return c.Currency + whole + "." + fraction[:2] + strings.TrimSuffix(fraction[2:], "0")
}

func (r *Report) historySentence() string {
	if !r.isMeasured() {
		return "There are no fresh usage figures, so no risk is known and no request is advised."
	}
	measured := fmt.Sprintf("%d of %s", r.History.MeasuredPods, screen.Count(r.Pods, "pod"))
	if r.History.Since == nil {
		return fmt.Sprintf("None. Peaks rest on one sample of %s, so a daily or weekly peak is missed.", measured)
	}
	return fmt.Sprintf("Peaks rest on %s of the scheduler's records, and on a sample of %s.", screen.Span(time.Duration(r.History.Seconds)*time.Second), measured)
}

// reasons says what the nodes of a plan are needed for, one line for each reason.
func (o *Outcome) reasons(mostNames int) (lines []string) {
	for _, k := range o.Kept {
		names := k.Workloads
		if len(names) == 0 && k.Reason != NoRoom {
			names = k.Nodes
		}
		lines = append(lines, screen.Count(len(k.Nodes), "node")+": "+reasonWords[k.Reason]+bracketed(screen.List(names, mostNames)))
	}
	if o.AddedNodes > 0 {
		lines = append(lines, screen.Count(o.AddedNodes, "new node")+": for pods that are Pending, or on a node that is too full")
	}
	return lines
}

func (w *Workload) toWrite() string {
	if w.Request == "" {
		return "too little history"
	}
	if w.AtLimit {
		return w.Request + " (its limit)"
	}
	return w.Request
}

func (w *Workload) change() string {
	if w.ChangeBytes < 0 {
		return "-" + size(-w.ChangeBytes)
	}
	return "+" + size(w.ChangeBytes)
}

// size is screen.Bytes for sums that reach terabytes.
func size(bytes int64) string {
	const ti = 1 << 40
	if bytes < ti {
		return screen.Bytes(bytes)
	}
	return strconv.FormatFloat(math.Round(10*float64(bytes)/ti)/10, 'f', -1, 64) + "Ti"
}

func (n *RiskNode) cause() string {
	if n.Pod == "" {
		return ""
	}
	return n.Pod + " +" + size(n.PodOverBytes)
}
