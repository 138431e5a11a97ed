package nodecache

import (
	"crypto/sha256"
	"math"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// These bound the columns that are kept, since users' rules ask for them.
const (
	maxColumns = 256
	longestKey = 1024
)

// ColumnKey names a function of a node. Equal keys must mean equal functions.
type ColumnKey struct{ Kind, Detail string }

// column holds a figure for each slot, 0 where it is empty.
type column struct {
	values  []int32
	version uint64           // the cache's nodeVersion when it was last filled
	domains map[string]int32 // for a column of label values
}

// Column returns a figure for each node, and works out only those that have changed.
func (c *Cache) Column(key ColumnKey, prepare func() func(*v1.Node) int32) []int32 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	col := c.column(key)
	if col.version != c.nodeVersion {
		figure := prepare()
		c.refill(col, func(r *row) int32 { return figure(r.node) })
	}
	return col.values
}

func (c *Cache) column(key ColumnKey) *column {
	if len(key.Detail) > longestKey { // a pod's rules may be a megabyte long
		sum := sha256.Sum256([]byte(key.Detail))
		key = ColumnKey{key.Kind + " by hash", string(sum[:])}
	}
	if col, ok := c.columns.Get(key); ok {
		return col.(*column)
	}
	col := &column{values: make([]int32, len(c.rows))}
	c.columns.Add(key, col)
	return col
}

func (c *Cache) refill(col *column, figure func(*row) int32) {
	for slot, version := range c.nodeVersions {
		if version <= col.version {
			continue
		}
		if col.values[slot] = 0; c.rows[slot] != nil {
			col.values[slot] = figure(c.rows[slot])
		}
	}
	col.version = c.nodeVersion
}

// Domains numbers the values of a label from 1, with 0 where it is missing. Every number is below count.
func (c *Cache) Domains(label string) (ofSlot []int32, count int32) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	col := c.column(ColumnKey{"domain", label})
	number := func(r *row) int32 {
		value, ok := r.node.Labels[label]
		if !ok {
			return 0
		}
		if col.domains[value] == 0 {
			col.domains[value] = int32(len(col.domains)) + 1
		}
		return col.domains[value]
	}
	if col.domains == nil {
		col.domains = map[string]int32{}
	}
	if col.version != c.nodeVersion {
		c.refill(col, number)
	}
	// As nodes come and go the numbers outgrow the room that C has for them.
	if len(col.domains) >= 2*len(c.rows) {
		col.version, col.domains = 0, map[string]int32{}
		c.refill(col, number)
	}
	return col.values, int32(len(col.domains)) + 1
}

// BlankDomain is the number that Domains has given to the empty value, or 0.
func (c *Cache) BlankDomain(label string) int32 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.column(ColumnKey{"domain", label}).domains[""]
}

// ImagesHeld is the size in KiB of the pod's images that each node has.
func (c *Cache) ImagesHeld(pod *v1.Pod) []int32 {
	images := podinfo.Images(pod)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	col := c.column(ColumnKey{"images", strings.Join(images, " ")})
	if col.version != c.nodeVersion {
		c.refill(col, func(r *row) int32 {
			var held int64
			for _, image := range images {
				if state := r.info.GetImageStates()[image]; state != nil {
					held = min(held+max(state.Size>>10, 0)+1, math.MaxInt32)
				}
			}
			return int32(held)
		})
	}
	return col.values
}

// Pools returns each node's pool under a split. An empty slot reads as pool 0.
func (c *Cache) Pools(rules *cshim.Rules) []int32 {
	detail := rules.SplitBy()
	for i := range rules.Pools() {
		detail += "," + rules.Pools()[i].Name()
	}
	return c.Column(ColumnKey{"pool", detail}, func() func(*v1.Node) int32 {
		return func(node *v1.Node) int32 { return podinfo.PoolOf(node, rules) }
	})
}
