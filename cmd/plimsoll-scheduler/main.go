// Command plimsoll-scheduler is kube-scheduler with the Plimsoll plugin added.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info
)

// version is Plimsoll's own version. The Makefile sets it.
var version = "v0.0.0-unknown"

func main() {
	os.Exit(cli.Run(newCommand()))
}
