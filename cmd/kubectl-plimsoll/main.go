// kubectl-plimsoll explains and predicts where pods go. It only reads.
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // as kubectl has

	"plimsoll.dev/plimsoll/plugin/kubectl"
)

var version = "unknown" // set by the Makefile

func main() {
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	os.Exit(kubectl.Run(context.Background(), version, os.Args, streams))
}
