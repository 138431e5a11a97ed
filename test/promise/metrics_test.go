package promise

// metrics-server, with the delays and gaps that real nodes show.

import (
	"time"
)

// reading is a figure and when it was taken. A node's is all in main. A container that is not running has none.
type reading struct {
	at            time.Duration
	main, sidecar amounts
}

type metricsServer struct{ downUntil time.Duration }

type nodeMeter struct {
	reading    reading // the kubelet's latest
	darkUntil  time.Duration
	served     reading
	servedPods map[string]reading // by name, so a StatefulSet's new pod can be given its forerunner's
}

func (w *world) loseFigures(name string, lasts time.Duration) {
	if n := w.node(name); n != nil {
		w.tell("%s gives no figures for %v", name, lasts)
		n.darkUntil = w.now + lasts
	}
}

func (w *world) stopMetricsServer(lasts time.Duration) {
	w.tell("metrics-server is down for %v", lasts)
	w.downUntil = w.now + lasts
}

// runMetricsServer leaves a dark node's last figures in the sample, as Plimsoll's poller does.
func (w *world) runMetricsServer() {
	for i, n := range w.nodes {
		w.readKubelet(n, uint64(i))
		if w.now%w.scrape == 0 && w.now >= n.darkUntil && w.now >= n.joined+30*time.Second {
			n.served, n.servedPods = n.reading, make(map[string]reading, len(n.pods))
			for _, p := range n.pods {
				// A rate of CPU needs two readings, so a pod is left out for a while after each start.
				if p.reading.at >= p.startedAt+10*time.Second && p.firstStart > 0 && (p.running || p.sidecar.memory > 0) {
					n.servedPods[p.object.Name] = p.reading
				}
			}
		}
	}
	if w.now%sampleInterval == tick {
		if w.now >= w.downUntil {
			w.takeSample(w.nodes)
		}
		w.upkeep()
	}
}

// readKubelet renews each figure at its own moments, 5 to 30 seconds apart. Nobody gets more CPU than there is.
func (w *world) readKubelet(n *node, salt uint64) {
	due := func(last reading, salt uint64) bool {
		return w.now-last.at >= 30*time.Second || noise(4, salt, uint64(w.now/tick)) == 0
	}
	wanted := n.use.plus(n.system)
	granted := func(use amounts) amounts {
		return amounts{use.memory, use.cpu * n.allocatable.cpu / max(n.allocatable.cpu, wanted.cpu)}
	}
	if due(n.reading, salt) {
		n.reading = reading{at: w.now, main: granted(wanted)}
	}
	for _, p := range n.pods {
		if due(p.reading, p.of.salt+uint64(p.ordinal)) {
			p.reading = reading{w.now, granted(p.main), granted(p.sidecar)}
		} else if !p.running {
			p.reading.main = amounts{}
		}
	}
}
