// Command plimsoll-scheduler is kube-scheduler with the Plimsoll plugin added.
package main

import (
	"os"
	"runtime/debug"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info
)

// version is Plimsoll's own version. The Makefile sets it.
var version = "v0.0.0-unknown"

func main() {
	// Plimsoll keeps more than the stock scheduler, but makes about half the garbage. So it can collect
	// sooner than Go's default of 100, which lowers its peak, and still collect less often than stock.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(80)
	}
	os.Exit(cli.Run(newCommand()))
}
