package metrics

// The metrics of resizing.
var (
	Resizes        = counter("resizes_total", "Pods whose requests were changed.", "profile", "change")
	ResizeRefusals = counter("resize_refusals_total", "Resizes that the API server refused.", "profile", "change")
	ResizesWaiting = gauge("resizes_waiting", "Running pods whose resize waits for its turn, or for room on the node.", "profile", "reason")
	FreedMemory    = gauge("freed_memory_bytes", "The memory that running pods' authors wrote, less what the pods now request.", "profile")
	FreedCPU       = gauge("freed_cpu_cores", "The CPU that running pods' authors wrote, less what the pods now request.", "profile")
)
