package metrics

// The metrics of autoscalers and moves.
var (
	StandIns           = gauge("stand_ins", "Stand-ins that ask an autoscaler for nodes.", "profile")
	MarkedNodes        = gauge("marked_nodes", "Nodes that Plimsoll tells the autoscaler to keep.")
	Autoscalers        = gauge("autoscaler", "1 for an autoscaler that the leader has found, or that the arguments name.", "name")
	RebalanceEvictions = counter("rebalance_evictions_total", "Pods evicted to bring a split back.", "profile")
	Moves              = counter("moves_total", "Pods evicted so that their replacements land on better nodes.", "profile", "cause")
	NodesOverTheLine   = gauge("nodes_over_the_line", "Nodes whose use is over their line, and over what their pods request.", "profile")
)
