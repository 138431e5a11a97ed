package nodecache

import (
	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// ColumnKey names a function of a node. Equal keys must mean equal functions.
type ColumnKey struct{ Kind, Detail string }

// column holds a figure for each slot, 0 where it is empty.
type column struct {
	values  []int32
	version uint64           // Table.nodeVersion when it was last filled
	domains map[string]int32 // for a column of label values
}

// Column returns a figure for each node, and works out only those that have changed. The slice is the table's.
func (t *Table) Column(key ColumnKey, prepare func() func(*v1.Node) int32) []int32 {
	c := t.column(key)
	if c.version != t.nodeVersion {
		t.refill(c, prepare())
	}
	return c.values
}

func (t *Table) column(key ColumnKey) *column {
	if c, ok := t.columns.Get(key); ok {
		return c.(*column)
	}
	c := &column{values: make([]int32, len(t.rows))}
	t.columns.Add(key, c)
	return c
}

func (t *Table) refill(c *column, figure func(*v1.Node) int32) {
	for slot, version := range t.nodeVersions {
		if version <= c.version {
			continue
		}
		if c.values[slot] = 0; t.rows[slot] != nil {
			c.values[slot] = figure(t.rows[slot].node)
		}
	}
	c.version = t.nodeVersion
}

// Domains numbers the values of a label from 1, with 0 where it is missing. Every number is below count.
func (t *Table) Domains(label string) (ofSlot []int32, count int32) {
	c := t.column(ColumnKey{"domain", label})
	number := func(node *v1.Node) int32 {
		value, ok := node.Labels[label]
		if !ok {
			return 0
		}
		if c.domains[value] == 0 {
			c.domains[value] = int32(len(c.domains)) + 1
		}
		return c.domains[value]
	}
	if c.domains == nil {
		c.domains = map[string]int32{}
	}
	if c.version != t.nodeVersion {
		t.refill(c, number)
	}
	// As nodes come and go the numbers outgrow the room that C has for them.
	if len(c.domains) >= 2*len(t.rows) {
		c.version, c.domains = 0, map[string]int32{}
		t.refill(c, number)
	}
	return c.values, int32(len(c.domains)) + 1
}

// Pools returns each node's pool under a split. An empty slot reads as pool 0.
func (t *Table) Pools(rules *cshim.Rules) []int32 {
	detail := rules.SplitBy()
	for i := range rules.Pools() {
		detail += "," + rules.Pools()[i].Name()
	}
	return t.Column(ColumnKey{"pool", detail}, func() func(*v1.Node) int32 {
		return func(node *v1.Node) int32 { return podinfo.PoolOf(node, rules) }
	})
}
