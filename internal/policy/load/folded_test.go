package load_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

func TestFoldedComments(t *testing.T) {
	const start, rule = "(version 1) (allow default)", "(deny signal)"
	for _, c := range []struct{ name, yaml, swallowed string }{
		{"folded", "source: >\n  " + start + "\n  ; why\n  " + rule, rule},
		{"stripped, with CRLF", "source: >-\r\n  " + start + " ; why\r\n  ; more\r\n  " + rule + "\r\n", rule},
		{"plain", "source: " + start + " ; why\n  " + rule, rule},
		{"single quotes", "sbpl_source: '" + start + " ; it''s why\n  " + rule + "'", rule},
		{"double quotes", "source: \"" + start + " ; \\\"why\\\"\n  " + rule + "\"", rule},
		{"an alias", "description: &p >\n  " + start + " ; why\n  " + rule + "\nsource: *p", rule},
		{"in a flow mapping", "policy: {source: '" + start + " ; why\n  " + rule + "'}", rule},
		{"a helper", "source: >\n  " + start + " (define (lock) " + rule + ") ; why\n  (lock)", "(lock)"},
		{"an operation", "source: >\n  " + start + " (deny signal ; why\n  file-write*\n    )", "file-write*"},
		{"a block comment", "source: " + start + " #| why |# " + rule, rule},
		{"a block comment on its own line", "source: " + start + "\r\n  #| why |# " + rule, rule},
		{"a block comment in an alias", "description: &p " + start + " #| why |# " + rule + "\nsource: *p", rule},
		{"a regex", "source: " + start + ` (deny file* (regex #"^/a"))`, `#\"^/a\"))`},
		{"a boolean", "source: " + start + " (if #t " + rule + ")", "#t " + rule + ")"},
		{"a # in a path", "source: " + start + ` (deny file* (literal "/a #b"))`, `#b\"))`},

		{"a YAML comment", "source: " + start + " # not " + rule + "\n# " + rule, ""},
		{"a block comment last", "source: " + start + " #| " + rule + " |#", ""},
		{"a block comment in quotes", "source: '" + start + " #| why |# " + rule + "'", ""},
		{"a regex in a block", "source: |\n  " + start + ` (deny file* (regex #"^/a"))`, ""},
		{"literal", "source: |\n  " + start + "\n  ; why\n  " + rule, ""},
		{"no comment", "source: >\n  " + start + "\n  " + rule, ""},
		{"a comment last", "source: >\n  " + start + "\n  " + rule + "\n  ; why\n  ; (deny network*)", ""},
		{"an empty line after the comment", "source: >\n  " + start + " ; why\n\n  " + rule, ""},
		{"an indented comment", "source: >\n  " + start + "\n    ; why\n  " + rule, ""},
		{"a semicolon in a string", "source: >\n  " + start + " (deny file* (literal \"/a;b\"))\n  " + rule, ""},
		{"a rule commented out", "source: >\n  " + start + " ; " + rule + "\n\n  " + rule, ""},
		{"wrapped prose", "source: '" + start + " ; a long\n  reason\n  (see below)\n\n  " + rule + "'", ""},
		{"wrapped with escapes", "source: \"" + start + "\\n; not\\\n  \\ (deny network*)\\n" + rule + "\"", ""},
		{"a plugin's format", "format: other\nsource: >\n  a ; b\n  " + rule, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := load.ParseSpecimen("s.yaml", []byte(c.yaml), "")
			if c.swallowed == "" && err != nil {
				t.Errorf("got %v, want no error", err)
			}
			if c.swallowed != "" && (err == nil || !strings.Contains(err.Error(), `comment swallows "`+c.swallowed+`"`)) {
				t.Errorf("got %v, want an error about %s", err, c.swallowed)
			}
		})
	}
}

func TestHashInTheMiddleOfAProfile(t *testing.T) {
	_, err := load.ParseSpecimen("s.yaml", []byte("source: (version 1)\n  (deny file* (regex #\"^/a\"))\n  (allow default)\n"), "")
	if fault, ok := errors.AsType[*diag.Diagnostic](err); !ok || !strings.Contains(fault.Hint, "starts a YAML comment") {
		t.Errorf("got %v, want a hint about the #", err)
	}
}
