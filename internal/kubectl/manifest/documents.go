// Package manifest reads Kubernetes objects from files as people save them.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 1 << 30
	// An API server takes objects of up to 3MiB. To parse YAML takes some 65 times its size in memory.
	maxObjectBytes = 16 << 20
)

var errTooLarge = errors.New("it is over the limit of 1GiB")

// File is the content of one file.
type File struct {
	Name      string
	Documents []json.RawMessage // those that are not empty
	Notes     []string          // what was passed over in reading it
	Refusals  []*Refusal        // of a written file's objects

	inFolder bool // so nobody has said that it holds objects
}

// Read reads YAML or JSON from a path, or for "-" from stdin.
func Read(path string, stdin io.Reader) (*File, error) {
	if path == "-" {
		return Parse("standard input", stdin)
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if info, err := opened.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return Parse(path, opened)
}

// Parse splits text into documents, and turns each into JSON.
func Parse(name string, source io.Reader) (*File, error) {
	file := &File{Name: name}
	text, err := readAll(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		file.Documents, err = split(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// readAll reads in pieces, so that an endless stream is refused before any of it is copied.
func readAll(source io.Reader) ([]byte, error) {
	const smallestPiece, largestPiece = 4 << 10, 8 << 20
	var pieces [][]byte
	for size := 0; size <= maxFileBytes; {
		wanted := min(max(size, smallestPiece), largestPiece)
		piece := bytes.NewBuffer(make([]byte, 0, wanted+bytes.MinRead))
		if _, err := piece.ReadFrom(io.LimitReader(source, int64(wanted))); err != nil || piece.Len() == 0 {
			return bytes.Join(pieces, nil), err
		}
		pieces, size = append(pieces, piece.Bytes()), size+piece.Len()
	}
	return nil, errTooLarge
}

func split(text []byte) (documents []json.RawMessage, err error) {
	// To YAML a lone CR ends a line, but the decoder would miss a --- after one and lose a document.
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	documents, start, err := leadingJSON(text)
	if err != nil {
		return nil, err
	}
	aliases := &linter{}
	for written := range (part{text[start:], bytes.Count(text[:start], []byte("\n"))}).documents() {
		document, err := written.toJSON(aliases)
		if err != nil {
			return nil, err
		}
		if len(document) > 0 && string(document) != "null" {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// leadingJSON takes the JSON objects and arrays that a text starts with, which have no aliases and may be very large.
func leadingJSON(text []byte) (documents []json.RawMessage, end int64, err error) {
	if first := bytes.TrimSpace(text); len(first) == 0 || first[0] != '{' && first[0] != '[' {
		return nil, 0, nil
	}
	for decoder := newDecoder(text); ; end = decoder.InputOffset() {
		switch value, err := decoder.ReadValue(); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, 0, errors.New("the JSON ends too soon: the file was cut short")
		case err == nil && (value.Kind() == jsontext.KindBeginObject || value.Kind() == jsontext.KindBeginArray):
			documents = append(documents, bytes.TrimSpace(text[end:decoder.InputOffset()]))
		case err != nil || value.Kind() != jsontext.KindNull:
			return documents, end, nil
		}
	}
}
