package gitsrc

import "sync"

// A cache holds values up to a total cost in bytes. It has two generations:
// when the young one is full, whatever was not used during it is dropped.
type cache[K comparable, V any] struct {
	limit int
	cost  func(V) int

	mu         sync.Mutex
	young, old map[K]V
	used       int
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	value, young := c.young[key]
	old := false
	if !young {
		value, old = c.old[key]
	}
	c.mu.Unlock()
	if old {
		c.add(key, value)
	}
	return value, young || old
}

func (c *cache[K, V]) add(key K, value V) {
	const overhead = 96 // of a map entry
	cost := c.cost(value) + overhead
	if cost > c.limit/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.used+cost > c.limit/2 {
		c.young, c.old, c.used = map[K]V{}, c.young, 0
	}
	c.young[key] = value
	c.used += cost
}
