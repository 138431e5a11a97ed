package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	goruntime "runtime"
	"slices"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/workqueue"
)

// A longer List is parsed in pieces of about this size, which bounds the parser's memory.
const pieceBytes = 128 << 10

// part is some whole lines of a YAML file.
type part struct {
	text        []byte
	linesBefore int
}

// cutBefore splits the part ahead of each line that begins returns true for. It is given the size of the piece so far.
func (p part) cutBefore(begins func(line []byte, size int) bool) iter.Seq[part] {
	return func(yield func(part) bool) {
		rest, size, lines := p, 0, 0
		for line := range bytes.Lines(p.text) {
			if begins(line, size) && size > 0 {
				if !yield(part{rest.text[:size], rest.linesBefore}) {
					return
				}
				rest, size, lines = part{rest.text[size:], rest.linesBefore + lines}, 0, 0
			}
			size, lines = size+len(line), lines+1
		}
		yield(rest)
	}
}

// documents cuts where kubectl does.
func (p part) documents() iter.Seq[part] {
	return p.cutBefore(func(line []byte, _ int) bool { return bytes.HasPrefix(line, []byte("---")) })
}

// toJSON converts one document. Whatever keeps a List from being read in pieces, it may still be read whole.
func (p part) toJSON(l *linter) (json.RawMessage, error) {
	if around, pieces := p.cutList(); len(pieces) > 1 {
		if list, err := joinList(around, pieces); err == nil || len(p.text) > maxObjectBytes {
			return list, err
		}
	}
	if err := l.lint(p); err != nil {
		return nil, err
	}
	return p.convert()
}

// convert uses kubectl's own decoder, so that a file means here what it means there.
func (p part) convert() (document json.RawMessage, err error) {
	if err := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(p.text)).Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("from line %d: %w", p.linesBefore+1, err)
	}
	return document, nil
}

// cutList takes the entries under a top-level "items:" out of a document, as kubectl and yq write them.
// It goes by indentation alone. A cut in the middle of a quoted or bracketed value leaves a piece that does not parse.
func (p part) cutList() (around part, pieces []part) {
	if len(p.text) <= pieceBytes {
		return p, nil
	}
	var entries part
	start, end, depth := -1, 0, -1
	for line := range bytes.Lines(p.text) {
		indent, isEntry, isBlank := shapeOf(line)
		if start < 0 {
			if entries.linesBefore++; string(bytes.TrimRight(line, " \r\n")) == "items:" {
				start = end + len(line)
			}
		} else if !isBlank {
			if depth < 0 && isEntry {
				depth = indent
			}
			if depth < 0 || indent < depth || indent == depth && !isEntry {
				break
			}
		}
		end += len(line)
	}
	if depth < 0 {
		return p, nil
	}
	entries = part{p.text[start:end], p.linesBefore + entries.linesBefore}
	pieces = slices.Collect(entries.cutBefore(func(line []byte, size int) bool {
		indent, isEntry, _ := shapeOf(line)
		return size >= pieceBytes && isEntry && indent == depth
	}))
	blanks := bytes.Repeat([]byte("\n"), bytes.Count(entries.text, []byte("\n"))) // so that later lines keep their numbers
	return part{slices.Concat(p.text[:start], blanks, p.text[end:]), p.linesBefore}, pieces
}

func shapeOf(line []byte) (indent int, isEntry, isBlank bool) {
	rest := bytes.TrimLeft(line, " ")
	indent, rest = len(line)-len(rest), bytes.TrimRight(rest, " \t\r\n")
	return indent, string(rest) == "-" || bytes.HasPrefix(rest, []byte("- ")), len(rest) == 0 || rest[0] == '#'
}

// joinList converts what cutList gave, and puts the entries back.
func joinList(around part, pieces []part) (json.RawMessage, error) {
	parts := append([]part{around}, pieces...)
	converted, failures := make([][]byte, len(parts)), make([]error, len(parts))
	workqueue.ParallelizeUntil(context.Background(), min(goruntime.GOMAXPROCS(0), 8), len(parts), func(i int) {
		if failures[i] = (&linter{piece: true}).lint(parts[i]); failures[i] == nil {
			converted[i], failures[i] = parts[i].convert()
		}
	})
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(converted[0], &fields) != nil || string(fields["items"]) != "null" {
		return nil, around.tooLarge() // the line was no key of the document's
	}
	delete(fields, "items")
	head, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	if head = head[:len(head)-1]; len(fields) > 0 {
		head = append(head, ',')
	}
	// Each piece is an array. Commas take the place of the brackets between them.
	arrays := converted[1:]
	for i := range len(arrays) - 1 {
		arrays[i][len(arrays[i])-1], arrays[i+1] = ',', arrays[i+1][1:]
	}
	return bytes.Join(slices.Concat([][]byte{head, []byte(`"items":`)}, arrays, [][]byte{[]byte("}")}), nil), nil
}

func (p part) tooLarge() error {
	return fmt.Errorf("from line %d: one object or document is over the limit of 16MiB; if it is a list, save it with -o json", p.linesBefore+1)
}
