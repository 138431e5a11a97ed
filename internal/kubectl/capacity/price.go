package capacity

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// Prices are what one node of each pool costs, for whatever period the user has in mind.
type Prices struct {
	byPool   map[string]float64 // by folded name
	currency string
}

// Cost is the price of the nodes in the pools that have one.
type Cost struct {
	Currency        string   `json:"currency,omitempty"`
	Now             float64  `json:"now"`
	Needed          float64  `json:"needed"`
	NeededIfResized float64  `json:"neededIfResized"`
	UnpricedPools   []string `json:"unpricedPools,omitempty"`
}

var amountPattern = regexp.MustCompile(`^(\p{Sc}?) ?(\d{1,12}(?:\.\d*)?|\.\d+) ?(\p{Sc}?)$`)

// ParsePrices reads the values of --price. Each is POOL=AMOUNT, or several with commas between.
func ParsePrices(flags []string) (Prices, error) {
	prices := Prices{byPool: map[string]float64{}}
	for _, flag := range flags {
		for entry := range strings.SplitSeq(strings.TrimRight(flag, ", "), ",") {
			if err := prices.add(entry); err != nil {
				return Prices{}, fmt.Errorf("--price %q: %w", screen.Clip(flag, 80), err)
			}
		}
	}
	return prices, nil
}

func (p *Prices) add(entry string) error {
	name, amount, _ := strings.Cut(entry, "=")
	pool, parts := fold(name), amountPattern.FindStringSubmatch(strings.TrimSpace(amount))
	if pool == "" || parts == nil || parts[1] != "" && parts[3] != "" {
		return errors.New("write POOL=AMOUNT, such as spot=0.12 or on-demand=1250, with no unit and no comma in the amount")
	}
	price, err := strconv.ParseFloat(parts[2], 64)
	if err != nil {
		return err
	}
	if earlier, twice := p.byPool[pool]; twice && earlier != price {
		return fmt.Errorf("pool %s already has another price", pool)
	}
	if currency := parts[1] + parts[3]; currency != "" {
		if p.currency != "" && p.currency != currency {
			return fmt.Errorf("the prices are in both %s and %s", p.currency, currency)
		}
		p.currency = currency
	}
	p.byPool[pool] = price
	return nil
}

// fold makes ON_DEMAND and on-demand one pool.
func fold(pool string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(pool)), "_", "-")
}

// check refuses a price for a pool that has no node, which is most likely a typo.
func (p Prices) check(pools []string) error {
	for _, name := range slices.Sorted(maps.Keys(p.byPool)) {
		if !slices.ContainsFunc(pools, func(pool string) bool { return fold(pool) == name }) {
			return fmt.Errorf("--price: no node is in the pool %q; they are in %s, or name another label with --pool-label", name, screen.List(pools, 8))
		}
	}
	return nil
}

func (p Prices) costOf(pools []Pool) *Cost {
	if len(p.byPool) == 0 {
		return nil
	}
	cost := &Cost{Currency: p.currency}
	for i := range pools {
		pool := &pools[i]
		price, priced := p.byPool[fold(pool.Name)]
		if !priced {
			cost.UnpricedPools = append(cost.UnpricedPools, pool.Name)
			continue
		}
		pool.Price = &price
		add := func(sum *float64, nodes int) { *sum = math.Round(1e6*(*sum+price*float64(nodes))) / 1e6 }
		add(&cost.Now, pool.Nodes.Now)
		add(&cost.Needed, pool.Nodes.Needed)
		add(&cost.NeededIfResized, pool.Nodes.NeededIfResized)
	}
	return cost
}

// of is the cost of some nodes, or nil if there are no prices.
func (p Prices) of(nodes []*node) *float64 {
	if len(p.byPool) == 0 {
		return nil
	}
	var sum float64
	for _, n := range nodes {
		sum += p.byPool[fold(n.pool)]
	}
	return new(math.Round(1e6*sum) / 1e6)
}
