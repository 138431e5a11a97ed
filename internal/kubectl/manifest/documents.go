// Package manifest reads Kubernetes objects from files as people save them.
package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	yamlv2 "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const maxFileBytes = 1 << 30

// File is the content of one file.
type File struct {
	Name      string
	Documents []json.RawMessage // those that are not empty
	Notes     []string          // what was passed over in reading it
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
	return Parse(path, opened)
}

// Parse splits text into documents, and turns each into JSON.
func Parse(name string, source io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of 1GiB", name)
	}
	file := &File{Name: name}
	if err := file.split(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

func (f *File) split(text []byte) error {
	if !utilyaml.IsJSONBuffer(text) {
		return f.splitYAML(text)
	}
	err := f.splitJSON(text)
	if err == nil || errors.Is(err, errCutShort) {
		return err
	}
	if syntaxError(text) != nil {
		return err
	}
	f.Documents = nil // YAML too may start with a brace
	return f.splitYAML(text)
}

var errCutShort = errors.New("the JSON ends too soon: the file was cut short")

func (f *File) splitJSON(text []byte) error {
	if json.Valid(text) {
		f.Documents = []json.RawMessage{text}
		return nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		var syntax *json.SyntaxError
		switch err := decoder.Decode(&document); {
		case err == nil:
			f.Documents = append(f.Documents, document)
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &syntax):
			return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(syntax.Offset, int64(len(text)))], []byte("\n")), err)
		default:
			return errCutShort
		}
	}
}

// splitYAML uses kubectl's own libraries, so that a file means here what it means there.
func (f *File) splitYAML(text []byte) error {
	// To YAML a lone CR ends a line, but the splitter would miss a --- after one and lose a document.
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = f.addYAML(chunk)
		}
		if err != nil {
			return cmp.Or(syntaxError(text), err)
		}
	}
}

func (f *File) addYAML(chunk []byte) error {
	document, doubt := yaml.YAMLToJSONStrict(chunk)
	if doubt != nil {
		var repeats *yamlv2.TypeError
		var err error
		if document, err = yaml.YAMLToJSON(chunk); err != nil {
			return err
		}
		// Overriding a merged key also counts as a repeat, and is no mistake.
		if errors.As(doubt, &repeats) && !bytes.Contains(chunk, []byte("<<:")) {
			return fmt.Errorf("document %d, its %s; is a --- missing?", len(f.Documents)+1, repeats.Errors[0])
		}
	}
	if string(document) != "null" {
		f.Documents = append(f.Documents, document)
	}
	return nil
}

// syntaxError parses the whole text as YAML, and so counts lines from the top of the file.
func syntaxError(text []byte) error {
	for decoder := yamlv2.NewDecoder(bytes.NewReader(text)); ; {
		var ignored any
		switch err := decoder.Decode(&ignored); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
