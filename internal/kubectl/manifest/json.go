package manifest

import (
	"bytes"
	"sync"

	// This is encoding/json/v2, which is several times as fast on a large snapshot.
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kubectl takes both, so a file that it reads must open here.
var asKubectl = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal decodes JSON that a program wrote. It passes over the fields that it does not know.
func Unmarshal(document []byte, target any) error {
	return json.Unmarshal(document, target, asKubectl)
}

// A decoder reads a bytes.Buffer in place, and would copy from any other reader.
func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), asKubectl)
}

// KindOf reads no more of a document than it takes to find the kind and the version.
func KindOf(document []byte) (kind metav1.TypeMeta) {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(document), asKubectl)
	if open, _ := decoder.ReadToken(); open.Kind() != jsontext.KindBeginObject {
		return kind
	}
	for decoder.PeekKind() == jsontext.KindString && (kind.Kind == "" || kind.APIVersion == "") {
		key, err := decoder.ReadToken()
		switch {
		case err != nil:
		case key.String() == "kind":
			err = json.UnmarshalDecode(decoder, &kind.Kind)
		case key.String() == "apiVersion":
			err = json.UnmarshalDecode(decoder, &kind.APIVersion)
		default:
			err = decoder.SkipValue()
		}
		if err != nil {
			break
		}
	}
	return kind
}

// A snapshot has many small items, and a new decoder for each would cost more than reading its kind.
var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}
