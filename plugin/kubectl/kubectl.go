// Package kubectl is the program kubectl-plimsoll.
package kubectl

import (
	"context"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"plimsoll.dev/plimsoll/internal/kubectl"
)

// Run runs the program with a command line like os.Args, and returns its exit status.
func Run(ctx context.Context, programVersion string, commandLine []string, streams genericiooptions.IOStreams) int {
	return kubectl.Run(ctx, programVersion, commandLine, streams)
}
