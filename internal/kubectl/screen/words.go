package screen

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"
)

// FineBelow is the amount under which a tenth of a Gi is too coarse to check a sum by, and Bytes writes Mi.
const FineBelow = 10 << 30

// Bytes writes an amount of memory as a quantity that a manifest would accept.
func Bytes(bytes int64) string {
	const mi, gi = 1 << 20, 1 << 30
	switch {
	case bytes == 0:
		return "0"
	case bytes >= FineBelow || bytes%gi == 0:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/gi), ".0") + "Gi"
	default:
		return fmt.Sprintf("%.0fMi", math.Ceil(float64(bytes)/mi))
	}
}

// Cores writes an amount of CPU.
func Cores(millis int64) string {
	return strconv.FormatFloat(float64(millis)/1000, 'f', -1, 64) + " CPU"
}

// Millis writes an amount of CPU as a quantity that a manifest would accept.
func Millis(millis int64) string {
	return resource.NewMilliQuantity(millis, resource.DecimalSI).String()
}

// Percent writes a share of a whole.
func Percent(part, whole int64) string {
	if whole <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}

// Span writes a duration as kubectl writes an age.
func Span(d time.Duration) string { return duration.HumanDuration(max(d, 0)) }

// Moment writes a time to come, and how far off it is.
func Moment(then, now time.Time) string {
	return fmt.Sprintf("%s (in %s)", then.UTC().Format("15:04:05 MST"), Span(then.Sub(now)))
}

// Count writes "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List writes "a, b and c". Past most items, it counts the rest.
func List(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Clip shortens text that could be of any length.
func Clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return text
}

// Line writes a ceiling that is given in hundredths of a percent.
func Line(ceilingBp int32) string {
	return strconv.FormatFloat(float64(ceilingBp)/100, 'f', -1, 64) + "%"
}
