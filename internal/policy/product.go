package policy

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A product is the product automaton of all the filters on one key. It reads a text
// into several matchers at once: a trie of the literals, prefixes and subpaths, an
// automaton for each regex, and a check that the text is a well-formed path. Texts
// that every matcher answers alike are one class, and a breadth-first search finds
// the shortest text of each class.
type product struct {
	isPath, fold bool
	regexes      []*numberedAutomaton
	// alphabet groups the bytes that no regex tells apart, likeliest first.
	alphabet [][]byte
	budget   *Budget
	work     int
	// traits, if set, describes a directory by some bits, and traitsOf keeps its answer for each class.
	traits   func(dir string) uint8
	traitsOf map[string]uint8
	// outlooks, if set, merges the states outside the trie that no verdict tells apart.
	outlooks *outlooks
}

// workPerState is how many steps of a regex count as one state of the budget.
const workPerState = 128

type trieNode struct {
	// edges are spelled as in the first filter that has them.
	edges    []byte
	children []*trieNode
	id       int
	// ends is set where the text of a filter ends.
	ends bool
	// opens is set where a filter matches whatever follows: at the end of a
	// prefix, and at the slash after a subpath.
	opens bool
}

// A productState is a state of the product.
type productState struct {
	text string
	// node is nil once the text has left the trie. Within is the last node that opened.
	node   *trieNode
	within int
	form   pathForm
	// parent has the traits of the path's directory, and above joins those of all its ancestors.
	parent, above uint8
	// live holds the regexes that may yet match, with their states.
	live []regexAt
	// outlook takes the place of within outside the trie, if the product has outlooks.
	outlook *outlook
}

type regexAt struct{ regex, state int32 }

// A pathForm is the state of the check that a text is absolute and has no "//", "." or "..".
type pathForm uint8

const (
	empty pathForm = iota
	root
	afterSlash
	oneDot
	twoDots
	inName
	malformed
)

func (f pathForm) after(c byte) pathForm {
	switch {
	case f == empty && c == '/':
		return root
	case f == empty || c == '/' && f != inName:
		return malformed
	case c == '/':
		return afterSlash
	case c == '.' && (f == root || f == afterSlash):
		return oneDot
	case c == '.' && f == oneDot:
		return twoDots
	}
	return inName
}

// classifyTexts returns the shortest text of each class.
func classifyTexts(filters []Filter, isPath, fold bool, budget *Budget) (words []string, exact bool) {
	return (&product{isPath: isPath, fold: fold, budget: budget}).search(filters)
}

func (p *product) search(filters []Filter) (words []string, exact bool) {
	queue := []productState{p.start(filters)}
	seen, classes := map[string]bool{}, map[string]bool{}
	var key []byte
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		if from.form == inName || from.form == root {
			if key = append(p.class(key[:0], &from), from.parent, from.above); !classes[string(key)] {
				classes[string(key)], words = true, append(words, from.text)
			}
		}
		// Each state holds its text, so a long one costs more.
		if p.work += len(from.text); !p.budget.spend(1 + p.work/workPerState) {
			return words, false
		}
		p.work %= workPerState
		var next productState
		for _, c := range p.moves(from.node) {
			if p.step(&from, c, &next); next.form == malformed {
				continue
			}
			if key = next.key(key[:0]); !seen[string(key)] {
				p.work += len(key) / 2
				seen[string(key)] = true
				reached := next
				reached.text, reached.live = from.text+string([]byte{c}), slices.Clone(next.live)
				queue = append(queue, reached)
			}
		}
	}
	return words, true
}

func (p *product) start(filters []Filter) productState {
	trie, nodes := &trieNode{id: 1}, 1
	insert := func(text string) *trieNode {
		node := trie
		for _, c := range []byte(text) {
			next := p.child(node, c)
			if next == nil {
				nodes++
				next = &trieNode{id: nodes}
				node.edges, node.children = append(node.edges, c), append(node.children, next)
			}
			node = next
		}
		return node
	}
	start := productState{node: trie}
	for _, filter := range filters {
		switch f := filter.(type) {
		case Text:
			node := insert(f.stem())
			node.ends, node.opens = true, node.opens || f.Match == Prefix
			if f.Match != Prefix && p.isPath { // the stem of "/" is empty
				slash := insert(f.stem() + "/")
				slash.ends, slash.opens = true, slash.opens || f.Match == Subpath
			}
		case *Regex:
			insert(f.prefix).opens = true
			if !f.never && f.doubt == "" {
				first := len(p.regexes)
				start.live = p.addRegex(start.live, f.compiled(false))
				if p.fold {
					start.live = p.addRegex(start.live, f.compiled(true))
				}
				if p.outlooks != nil {
					p.outlooks.addRegex(f.Pattern, first, len(p.regexes))
				}
			}
		}
	}
	p.partition()
	return start
}

func (p *product) addRegex(live []regexAt, a *automaton) []regexAt {
	if a == nil {
		return live
	}
	p.regexes = append(p.regexes, &numberedAutomaton{automaton: a, states: []*state{a.start}, next: [][]int32{nil}, ids: map[string]int32{}})
	return append(live, regexAt{regex: int32(len(p.regexes) - 1)})
}

func (p *product) child(node *trieNode, c byte) *trieNode {
	for i, edge := range node.edges {
		if edge == c || p.fold && lower(edge) == lower(c) {
			return node.children[i]
		}
	}
	return nil
}

func (p *product) partition() {
	const readable = "xyzabcdefghijklmnopqrstuvw0123456789_-XYZABCDEFGHIJKLMNOPQRSTUVW"
	order := []byte(readable)
	for i := range 255 {
		if c := byte((i+'!'-1)%255 + 1); !strings.Contains(readable, string(rune(c))) {
			order = append(order, c)
		}
	}
	groups := map[string]int{}
	for _, c := range order {
		var signature []byte
		if p.isPath && (c == '/' || c == '.') {
			signature = []byte{c}
		}
		// An automaton's classes are ranges, so the bytes that it never names are spread
		// over several. What each instruction makes of a byte joins them again.
		for _, r := range p.regexes {
			signature = r.appendSignature(signature, c)
		}
		group, known := groups[string(signature)]
		if !known {
			group, groups[string(signature)] = len(p.alphabet), len(p.alphabet)
			p.alphabet = append(p.alphabet, nil)
		}
		p.alphabet[group] = append(p.alphabet[group], c)
	}
}

// moves returns the trie's own edges, and one other byte of each group.
func (p *product) moves(node *trieNode) (moves []byte) {
	if node != nil {
		moves = slices.Clone(node.edges)
		for _, edge := range node.edges {
			if p.fold && isLetter(edge) && len(p.regexes) > 0 {
				moves = append(moves, edge^('a'-'A'))
			}
		}
	}
	for _, group := range p.alphabet {
		if i := slices.IndexFunc(group, func(c byte) bool { return node == nil || p.child(node, c) == nil }); i >= 0 {
			moves = append(moves, group[i])
		}
	}
	return moves
}

func (p *product) step(from *productState, c byte, to *productState) {
	to.node, to.within, to.form, to.live = nil, from.within, inName, to.live[:0]
	if p.isPath {
		to.form = from.form.after(c)
	}
	if to.parent, to.above = from.parent, from.above; p.traits != nil && to.form == afterSlash {
		to.parent = p.traitsAt(from)
		to.above |= to.parent
	}
	if from.node != nil {
		to.node = p.child(from.node, c)
	}
	if to.node != nil && to.node.opens {
		to.within = to.node.id
	}
	p.work += 1 + len(from.live)
	for _, at := range from.live {
		r := p.regexes[at.regex]
		if next := r.step(at.state, c, &p.work); r.states[next].alive() {
			to.live = append(to.live, regexAt{at.regex, next})
		}
	}
	if to.outlook = from.outlook; p.outlooks != nil && to.node == nil && to.form != malformed {
		p.forget(from, c, to)
	}
}

func (p *product) traitsAt(dir *productState) uint8 {
	class := string(p.class(nil, dir))
	traits, known := p.traitsOf[class]
	if !known {
		traits = p.traits(dir.text)
		p.traitsOf[class] = traits
	}
	return traits
}

func (at *productState) key(key []byte) []byte {
	id := 0
	if at.node != nil {
		id = at.node.id
	} else if at.outlook != nil {
		id = -at.outlook.id
	}
	key = append(appendNumbers(key, id, at.within), byte(at.form), at.parent, at.above)
	for _, r := range at.live {
		key = appendNumbers(key, int(r.regex), int(r.state))
	}
	return key
}

func (p *product) class(key []byte, at *productState) []byte {
	if at.outlook != nil {
		return appendNumbers(key, -at.outlook.id, p.narrow(at, true).id)
	}
	id := 0
	if at.node != nil && at.node.ends {
		id = at.node.id
	}
	key = appendNumbers(key, id, at.within)
	for _, r := range at.live {
		if p.regexes[r.regex].states[r.state].matchesAtEnd {
			key = appendNumbers(key, int(r.regex))
		}
	}
	return key
}

func appendNumbers(key []byte, numbers ...int) []byte {
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

// A numberedAutomaton gives each state a number. An automaton keeps only so many
// states itself, so a pointer does not identify one.
type numberedAutomaton struct {
	*automaton
	states []*state
	// next is by state and class. Zero, the start, is never reached again.
	next [][]int32
	ids  map[string]int32
}

func (r *numberedAutomaton) step(from int32, c byte, work *int) int32 {
	if r.states[from].settled {
		return from
	}
	if r.next[from] == nil {
		r.next[from] = make([]int32, int(r.classOf[255])+1)
	}
	if to := r.next[from][r.classOf[c]]; to != 0 {
		return to
	}
	*work += len(r.program.Inst) + workPerState/4
	to := r.automaton.step(r.states[from], c)
	key := []byte{byte(truthOf(to.matchesAtEnd))}
	if !to.settled {
		for _, pc := range slices.Sorted(slices.Values(to.threads)) {
			key = appendNumbers(key, int(pc))
		}
		key = append(key, 0)
	}
	id, known := r.ids[string(key)]
	if !known {
		id, r.ids[string(key)] = int32(len(r.states)), int32(len(r.states))
		r.states, r.next = append(r.states, to), append(r.next, nil)
	}
	r.next[from][r.classOf[c]] = id
	return id
}

func (r *numberedAutomaton) appendSignature(signature []byte, c byte) []byte {
	for pc := range r.program.Inst {
		if inst := &r.program.Inst[pc]; len(inst.Rune) > 0 && inst.MatchRune(runeOf(c)) {
			signature = appendNumbers(signature, pc+1)
		}
	}
	return append(signature, 0)
}
