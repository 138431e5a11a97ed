package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// longList has each entry, with %d for its number, often enough to make three pieces.
func longList(entry string) string {
	var text strings.Builder
	for i := 0; text.Len() < 5*pieceBytes/2; i++ {
		fmt.Fprintf(&text, entry, i)
	}
	return "apiVersion: v1\nitems:\n" + text.String() + "kind: List\n"
}

var padding = strings.Repeat("x", 2000)

func TestALongListMeansWhatItDoesWhole(t *testing.T) {
	plain := "- name: p%d\n  note: " + padding + "\n"
	for name, row := range map[string]struct {
		text     string
		inPieces bool
	}{
		"as kubectl writes it": {longList(plain), true},
		"CRLF":                 {strings.ReplaceAll(longList(plain), "\n", "\r\n"), true},
		"as yq writes it":      {"---\n" + longList("  - name: p%d\n# a comment\n\n    list:\n    - "+padding+"\n"), true},
		"a dash alone":         {longList("-\n  name: p%d\n  note: " + padding + "\n"), true},
		"a list in a text":     {longList("- name: p%d\n  note: |+\n    items:\n    - " + padding + "\n    # kept\n\n"), true},
		"nothing but items":    {strings.TrimSuffix(strings.TrimPrefix(longList(plain), "apiVersion: v1\n"), "\nkind: List\n"), true},
		"a dash in quotes":     {longList("- name: p%d\n  note: '" + padding + "\n- still the note'\n"), false},
		"all in quotes":        {"note: '\n" + longList(plain) + "'\n", false},
		"an alias":             {"first: &a 1\n" + longList("- &a p%d"+padding+"\n") + "last: *a\n", false},
	} {
		whole, err := yaml.YAMLToJSON([]byte(row.text))
		documents, failure := split([]byte(row.text))
		if err != nil || failure != nil || len(documents) != 1 {
			t.Fatalf("%s: %d documents, %v, %v", name, len(documents), err, failure)
		}
		var got, want any
		if json.Unmarshal(documents[0], &got) != nil || json.Unmarshal(whole, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: it reads differently", name)
		}
		around, pieces := part{text: []byte(row.text)}.cutList()
		if _, err := joinList(around, pieces); len(pieces) < 3 || (err == nil) != row.inPieces {
			t.Errorf("%s: %d pieces gave %v", name, len(pieces), err)
		}
	}
}

func TestAMistakeInALongListIsFoundOnItsLine(t *testing.T) {
	list := "{}\n---\n" + longList("- name: p%d\n  note: "+padding+"\n")
	for want, text := range map[string]string{
		`line 206: key "name" is given twice`:                           strings.Replace(list, "p100\n", "p100\n  name: q\n", 1),
		"line 206 is indented with a tab":                               strings.Replace(list, "p100\n", "p100\n  \ta: b\n", 1),
		fmt.Sprintf(`line %d: key "kind"`, strings.Count(list, "\n")+1): list + "kind: Other\n",
	} {
		_, document, _ := strings.Cut(text, "\n")
		if _, err := joinList(part{[]byte(document), 1}.cutList()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnObjectPastTheLimitIsRefused(t *testing.T) {
	object := `{"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"a": "` + strings.Repeat("x", maxObjectBytes) + `"}}}`
	for name, text := range map[string]string{"JSON": object, "YAML": "---\n" + object, "in a List": "items:\n- " + object + "\n- {}\n"} {
		if _, _, err := read(text, Dumped); err == nil || !strings.Contains(err.Error(), "over the limit of 16MiB") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}
