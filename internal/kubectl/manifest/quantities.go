package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode"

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
		word := document[at:]
		if end := bytes.IndexFunc(word, endsWord); end >= 0 {
			word = word[:end]
		}
		if len(word) > 0 && strings.IndexByte("0123456789+-.eE", word[0]) >= 0 && hugeNumber.Match(word) {
			huge = append(huge, screen.Clip(string(word), 30))
			defused = append(append(defused, document[copied:at]...), unparsable...)
			copied = at + len(word)
		}
		at += len(word)
		at += len(document[at:]) - len(bytes.TrimLeftFunc(document[at:], endsWord))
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

func endsWord(r rune) bool {
	return r == '"' || r == ':' || r == ',' || r == '[' || r == ']' || r == '}' || unicode.IsSpace(r)
}
