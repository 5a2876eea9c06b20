package rundiff

// A pair has no before if the item was added, and no after if it was removed.
type pair[T any] struct{ before, after *T }

// match pairs items that agree on a key, trying the keys in turn on those that
// are left. Items with equal keys pair in order. The result has the order of
// after, and then what was removed.
func match[T any, K comparable](before, after []T, keys ...func(*T) K) []pair[T] {
	pairs := make([]pair[T], len(after))
	for i := range after {
		pairs[i].after = &after[i]
	}
	taken := make([]bool, len(before))
	for _, key := range keys {
		waiting := map[K][]int{}
		for i := range before {
			if !taken[i] {
				k := key(&before[i])
				waiting[k] = append(waiting[k], i)
			}
		}
		for i, p := range pairs {
			if p.before != nil {
				continue
			}
			if k := key(p.after); len(waiting[k]) > 0 {
				first := waiting[k][0]
				pairs[i].before, taken[first], waiting[k] = &before[first], true, waiting[k][1:]
			}
		}
	}
	for i := range before {
		if !taken[i] {
			pairs = append(pairs, pair[T]{before: &before[i]})
		}
	}
	return pairs
}
