// kubectl-plimsoll explains and predicts where pods go. It only reads.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // as kubectl has

	"plimsoll.dev/plimsoll/internal/kubectl"
	"plimsoll.dev/plimsoll/plugin"
)

var version = "unknown" // set by the Makefile

func main() {
	// Nearly all that a command reads stays in use until it ends, so frequent collections free little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	os.Exit(kubectl.Run(context.Background(), version, plugin.New, os.Args, streams))
}
