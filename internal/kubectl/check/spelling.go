package check

import "strings"

// nearest returns the word that was most likely meant by a slip of the fingers, or "".
func nearest(written string, words []string) (meant string) {
	fewest := mostSlips + 1
	for _, word := range words {
		if slips := editDistance(strings.ToLower(written), strings.ToLower(word)); slips < fewest && slips <= allowedSlips(written, word) {
			meant, fewest = word, slips
		}
	}
	return meant
}

const mostSlips = 2

// allowedSlips is fewer for a short name: kubernetes.io/az is no slip for kubernetes.io/os.
func allowedSlips(written, word string) int {
	if name := lastPart(word); name != lastPart(written) {
		return len(name) / 3
	}
	return mostSlips
}

func lastPart(key string) string { return key[strings.LastIndexByte(key, '/')+1:] }

// editDistance counts bytes added, dropped, changed or swapped with the next. Past mostSlips it is not exact.
func editDistance(a, b string) int {
	var count func(a, b string, spent int) int
	count = func(a, b string, spent int) int {
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		if a == "" || b == "" {
			return spent + len(a) + len(b)
		}
		if spent++; spent > mostSlips {
			return spent
		}
		best := min(count(a[1:], b, spent), count(a, b[1:], spent), count(a[1:], b[1:], spent))
		if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
			best = min(best, count(a[2:], b[2:], spent))
		}
		return best
	}
	return count(a, b, 0)
}
