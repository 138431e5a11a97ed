package main

import (
	"encoding/pem"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// roots is Mozilla's trust store at the version in go.mod, so it is the same on every build machine.
func roots() []byte {
	var file []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say "distrusted after this date", so such a root is left out.
		if root.Constraint == nil {
			file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return file
}
