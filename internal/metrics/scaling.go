package metrics

// The metrics of stand-ins and rebalancing.
var (
	StandIns           = gauge("stand_ins", "Stand-ins that ask an autoscaler for nodes.", "profile")
	RebalanceEvictions = counter("rebalance_evictions_total", "Pods evicted to bring a split back.", "profile")
)
