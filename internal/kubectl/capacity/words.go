package capacity

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// The sentences that the terminal and the page share.

func (r *Report) isMeasured() bool { return r.History.MeasuredNodes > 0 }

func (r *Report) headline() string {
	now := screen.Count(r.Nodes.Now, "node")
	if !r.isMeasured() {
		return fmt.Sprintf("%s now. By requests alone the pods fit on %d, but without usage figures that is no saving to count on.", now, r.Nodes.Needed)
	}
	return fmt.Sprintf("%s now. The pods need %d, or %d if their requests followed their use.", now, r.Nodes.Needed, r.Nodes.NeededIfResized)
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

func (h History) sentence() string {
	if h.MeasuredNodes == 0 {
		return "There are no fresh usage figures, so no risk is known and no request is advised."
	}
	measured, kept := fmt.Sprintf("%d of %s", h.MeasuredPods, screen.Count(h.pods, "pod")), time.Duration(h.Seconds)*time.Second
	text := fmt.Sprintf("Peaks rest on %s of records, and on a sample of %s.", screen.Span(kept), measured)
	if h.Since == nil {
		text = fmt.Sprintf("Peaks rest on one sample of %s, so a daily or weekly peak is missed.", measured)
	}
	if kept < h.resizeAfter {
		text += fmt.Sprintf(" A lower request needs %s of history, which --prometheus can give.", screen.Span(h.resizeAfter))
	}
	return text
}

// reasons says what the nodes of a plan are needed for, one line for each reason.
func (o *Outcome) reasons(mostNames int) (lines []string) {
	for _, k := range o.Kept {
		line := fmt.Sprintf("%s (%s): %s stays %s", screen.Count(len(k.Nodes), "node"), k.Reason, k.Example.Node, k.Example.Sentence())
		if len(k.Nodes) > 1 {
			line = fmt.Sprintf("%d nodes (%s), such as %s, which stays %s", len(k.Nodes), k.Reason, k.Example.Node, k.Example.Sentence())
		}
		if mostNames > 0 && len(k.Workloads) > 1 {
			line += " Most are held by " + screen.List(k.Workloads, mostNames) + "."
		}
		lines = append(lines, line)
	}
	if o.AddedNodes > 0 {
		lines = append(lines, screen.Count(o.AddedNodes, "new node")+", for pods that are Pending.")
	}
	return lines
}

// leftAlone has a line for each reason why resizing would leave a request as it is.
func (r *Report) leftAlone(mostNames int) (lines []string) {
	type cause struct{ what, why string }
	names := map[cause][]string{}
	for i := range r.Workloads.LeftAlone {
		w := &r.Workloads.LeftAlone[i]
		add := func(what string, advice Advice) {
			if key := (cause{what, advice.LeftAlone.Words()}); advice.LeftAlone != "" {
				names[key] = append(names[key], w.Namespace+"/"+w.String())
			}
		}
		if w.LeftAlone == w.CPU.LeftAlone {
			add("", w.Advice)
		} else {
			add("the memory of ", w.Advice)
			add("the CPU of ", w.CPU.Advice)
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(names), func(a, b cause) int { return strings.Compare(a.what+a.why, b.what+b.why) }) {
		lines = append(lines, c.what+screen.List(names[c], mostNames)+", because "+c.why+".")
	}
	return lines
}

func (r *Report) stepsTitle() string {
	if slices.ContainsFunc(r.Steps, func(step Step) bool { return step.Values != "" }) {
		return "Steps, with the values to add to the chart's"
	}
	return "Steps"
}

// gain is empty for a step that only prepares for the others.
func (r *Report) gain(step *Step) string {
	text := fmt.Sprintf("Frees %s, which leaves %d", screen.Count(step.Frees, "node"), step.Nodes)
	switch {
	case step.Name == stepMeasure || step.Name == stepAdopt:
		return ""
	case step.Frees == 0:
		return "Frees no node."
	case step.Frees < 0:
		text = fmt.Sprintf("Takes %d more, which makes %s", -step.Frees, screen.Count(step.Nodes, "node"))
	}
	if step.Cost != nil && len(r.Cost.UnpricedPools) == 0 {
		text += ", at a cost of " + r.Cost.money(*step.Cost)
	}
	return text + "."
}

func (step *Step) toPaste() []string {
	return append(strings.FieldsFunc(step.Values, func(r rune) bool { return r == '\n' }), step.Commands...)
}

func (w *Workload) toWrite() string    { return w.words(w.ChangeBytes) }
func (w *Workload) cpuToWrite() string { return w.CPU.words(w.CPU.ChangeMillis) }

func (a Advice) words(change int64) string {
	switch {
	case change == 0:
		return "-"
	case a.Request == "":
		return "not yet"
	case a.AtLimit:
		return a.Request + " (limit)"
	}
	return a.Request
}

func (w *Workload) change() string {
	switch {
	case w.ChangeBytes == 0:
		return "-"
	case w.ChangeBytes < 0:
		return "-" + size(-w.ChangeBytes)
	}
	return "+" + size(w.ChangeBytes)
}

func amountOf(r cshim.Resource, amount int64) string {
	if r == cshim.Memory {
		return size(amount)
	}
	return cores(amount)
}

// cores is screen.Millis for sums, where a thousandth of a core is too fine to read.
func cores(millis int64) string {
	if millis < 10_000 {
		return screen.Millis(millis)
	}
	return strconv.FormatFloat(math.Round(float64(millis)/100)/10, 'f', -1, 64)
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
