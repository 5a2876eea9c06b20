package specimens

import (
	"bytes"
	"strings"
)

// precountSteps refuses an overlong YAML plan before the library, which cannot
// be stopped part way, spends seconds and a gigabyte on a tree of all of it. A
// plan in a layout that this misses is still counted once it has been parsed.
func precountSteps(text []byte) *Error {
	const key = "probe_plan:"
	start := len(key)
	if !bytes.HasPrefix(text, []byte(key)) {
		index := bytes.Index(text, []byte("\n"+key))
		if index < 0 {
			return nil
		}
		start += index + 1
	}
	plan, findExcess := text[start:], excessBlockStep
	if bytes.HasPrefix(bytes.TrimSpace(plan), []byte("[")) {
		findExcess = excessFlowStep
	}
	if offset, found := findExcess(plan); found {
		return tooManySteps(positionAt(text, start+offset))
	}
	return nil
}

// excessBlockStep returns the offset of the first dash past the limit.
func excessBlockStep(plan []byte) (int, bool) {
	var dash []byte // The indentation and dash that start each step.
	steps, offset := 0, 0
	for line := range bytes.Lines(plan) {
		switch content := bytes.TrimSpace(line); {
		case len(content) == 0 || content[0] == '#':
		case content[0] == '-' && (dash == nil || bytes.HasPrefix(line, dash)):
			dash = line[:bytes.IndexByte(line, '-')+1]
			if steps++; steps > maxSteps {
				return offset + len(dash) - 1, true
			}
		case dash == nil || line[0] != ' ':
			return 0, false
		}
		offset += len(line)
	}
	return 0, false
}

// excessFlowStep returns the offset of the first comma past the limit.
func excessFlowStep(plan []byte) (int, bool) {
	depth, commas := 0, 0
	// closer ends the quotation or comment that is open.
	var closer, previous byte
	for i := 0; i < len(plan); i++ {
		switch c := plan[i]; {
		case closer == '"' && c == '\\', closer == '\'' && bytes.HasPrefix(plan[i:], []byte("''")):
			i++
		case closer != 0:
			if c == closer {
				closer = 0
			}
		case (c == '"' || c == '\'') && strings.IndexByte("[{,: \t\n", previous) >= 0:
			closer = c
		case c == '#' && previous <= ' ':
			closer = '\n'
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			if depth--; depth == 0 {
				return 0, false
			}
		case c == ',' && depth == 1:
			if commas++; commas > maxSteps {
				return i, true
			}
		}
		previous = plan[i]
	}
	return 0, false
}
