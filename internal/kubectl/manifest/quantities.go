package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// Kubernetes works quantities out exactly, so to parse or compare 1e999999999 would take hours.
var hugeNumber = regexp.MustCompile(`^[-+]?([0-9.]*[eE][-+]?0*[1-9][0-9]{3,}|[0-9.]{1000}[-+.0-9a-zA-Z]*)$`)

// unparsable is a number to JSON, and to a Quantity a suffix that it refuses at once.
const unparsable = "1e99999999999999999999"

// CheckQuantities refuses JSON that is not safe to decode into what the target points to.
//
// Such a number may also be a commit hash in a label. Only the target's type knows which values are
// quantities, so a copy is decoded in which each of those numbers is unparsable.
func CheckQuantities(document []byte, target any) error {
	var huge []string
	var defused []byte
	copied := 0
	for at := 0; at < len(document); {
		end := at
		for end < len(document) && !endsWord[document[end]] {
			end++
		}
		if word := document[at:end]; len(word) > 0 && strings.IndexByte("0123456789+-.eE", word[0]) >= 0 && mayBeHuge(word) && hugeNumber.Match(word) {
			huge = append(huge, screen.Clip(string(word), 30))
			defused = append(append(defused, document[copied:at]...), unparsable...)
			copied = end
		}
		at = end + 1
	}
	if len(huge) == 0 {
		return nil
	}
	scratch := reflect.New(reflect.TypeOf(target).Elem()).Interface()
	err := kjson.UnmarshalCaseSensitivePreserveInts(append(defused, document[copied:]...), scratch)
	if errors.Is(err, resource.ErrSuffix) {
		return fmt.Errorf("a quantity is past the limit of 999 digits or an exponent of 999: see %s", screen.List(huge, 3))
	}
	return err
}

// mayBeHuge spares most numbers, times and UIDs the regular expression.
func mayBeHuge(word []byte) bool { return len(word) >= 1000 || bytes.ContainsAny(word, "eE") }

// endsWord has the bytes past ASCII too, since a quantity may lie between spaces of any kind.
var endsWord = func() (ends [256]bool) {
	for b := range ends {
		ends[b] = b <= ' ' || b >= utf8.RuneSelf || strings.ContainsRune(`":,[]}`, rune(b))
	}
	return ends
}()
