package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const (
	maxRepeatedBytes = 32 << 20 // by all the aliases of a file
	bytesPerValue    = 8        // so that many empty values count too
)

// lint refuses what kubectl's decoder would mishandle. It lets a repeated key replace the first,
// which loses a whole object where a --- is missing, and it copies an alias however large the result.
// It also counts lines from the top of a document, so syntax errors are better found here.
func (l *linter) lint(p part) error {
	if len(p.text) > maxObjectBytes {
		return p.tooLarge()
	}
	l.anchored, l.linesBefore = map[*yaml.Node]int{}, p.linesBefore
	for decoder, first := yaml.NewDecoder(bytes.NewReader(p.text)), true; ; first = false {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			inPlace := append(bytes.Repeat([]byte("\n"), p.linesBefore), p.text...)
			return withLikelyCause(cmp.Or(syntaxError(bytes.NewReader(inPlace)), fmt.Errorf("from line %d: %w", p.linesBefore+1, err)), inPlace)
		}
		if !first {
			return fmt.Errorf("from line %d: kubectl would miss a --- here, because the line endings are mixed", p.linesBefore+1)
		}
		if _, err := l.walk(&document); err != nil {
			return err
		}
	}
}

// syntaxError asks the older parser, which gives the line of the mistake and not that of the block around it.
func syntaxError(text io.Reader) error {
	for decoder := yamlv2.NewDecoder(text); ; {
		if err := decoder.Decode(&unread{}); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// What editors, chats and web pages put in a file. The parser's words name none of it.
var strayText = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^ *```"), "is a Markdown fence: delete it"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(^[ -]*|:)\x{a0}`), "has a no-break space: type an ordinary one"},
}

// withLikelyCause looks at the line of a syntax error, and at the one before, where it may have begun.
func withLikelyCause(err error, text []byte) error {
	at := 1 // the parser gives no number for the first line
	_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &at)
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number > at {
			break
		}
		for _, stray := range strayText {
			if number >= at-1 && stray.pattern.Match(line) {
				return fmt.Errorf("%w; line %d %s", err, number, stray.advice)
			}
		}
	}
	return err
}

type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }

type linter struct {
	anchored    map[*yaml.Node]int // the size of each value that has an anchor
	repeated    int
	linesBefore int
	piece       bool // of a List, so an alias could mean an anchor in another piece
}

// walk returns the size that a value has once its aliases are copied.
func (l *linter) walk(node *yaml.Node) (size int, err error) {
	switch node.Kind {
	case yaml.AliasNode:
		if l.piece {
			return 0, fmt.Errorf("line %d: a List of over 16MiB cannot have an alias, such as *%s", l.linesBefore+node.Line, node.Value)
		}
		if l.repeated += l.anchored[node.Alias]; l.repeated > maxRepeatedBytes {
			return 0, fmt.Errorf("line %d: with *%s, aliases repeat more than the limit of 32MiB", l.linesBefore+node.Line, node.Value)
		}
		return l.anchored[node.Alias], nil
	case yaml.MappingNode:
		if err := l.repeatedKey(node.Content); err != nil {
			return 0, err
		}
	}
	size = bytesPerValue + len(node.Value)
	for _, child := range node.Content {
		more, err := l.walk(child)
		if err != nil {
			return 0, err
		}
		size += more
	}
	if node.Anchor != "" {
		l.anchored[node] = size
	}
	return size, nil
}

// repeatedKey takes keys and values in turn. Charts often write a label twice, which loses nothing.
func (l *linter) repeatedKey(pairs []*yaml.Node) error {
	earlier := map[string]*yaml.Node{}
	for i := 0; i+1 < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		if key.Kind != yaml.ScalarNode || key.Tag == yaml.MergeTag {
			continue
		}
		if first := earlier[key.Value]; first != nil && (first.Kind != yaml.ScalarNode || value.Kind != yaml.ScalarNode || first.Value != value.Value) {
			return fmt.Errorf("line %d: key %q is given twice; is a --- missing?", l.linesBefore+key.Line, key.Value)
		}
		earlier[key.Value] = value
	}
	return nil
}
