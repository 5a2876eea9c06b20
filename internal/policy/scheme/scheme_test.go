package scheme

import (
	"os"
	"strings"
	"testing"
)

type plainHost struct{}

func (plainHost) Lookup(string) Value              { return nil }
func (plainHost) Unbound(string, Span, bool) Value { return nil }
func (plainHost) Missing(string) string            { return "" }
func (plainHost) Literal(string, Span)             {}

func run(in *Interp, text string) (result Value, failure *Error) {
	failure = in.Try(func() {
		for _, form := range in.Read(&Source{Name: "t", Text: text}) {
			result = in.Eval(form)
		}
	})
	return result, failure
}

func lines(tb testing.TB) []string {
	text, err := os.ReadFile("testdata/language.scm")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(string(text), "\n")
}

func TestLanguage(t *testing.T) {
	in := New(plainHost{}, &Budget{})
	for _, line := range lines(t) {
		result, failure := run(in, line)
		if _, want, ok := strings.Cut(line, "; !! "); ok {
			if failure == nil || !strings.HasPrefix(failure.Error(), "t:1:"+want) {
				t.Errorf("%s\ngot %v", line, failure)
			}
		} else if failure != nil {
			t.Errorf("%s\ngot %v", line, failure)
		} else if _, want, ok := strings.Cut(line, "; => "); ok && Describe(result) != want {
			t.Errorf("%s\ngot %s", line, Describe(result))
		}
	}
}

// Every built-in name, given arguments of every type, returns or fails cleanly.
func TestNothingPanics(t *testing.T) {
	arguments := []string{"", "-1", "0", "1.5", `"ab"`, `#\a`, "'()", "'(1 . 2)", "'((a 1))", "#(1)", "list", "x"}
	for _, name := range New(plainHost{}, &Budget{}).Names() {
		for _, a := range arguments {
			for _, b := range arguments {
				for _, c := range []string{"", "1", `#\b`} {
					text := "(" + strings.Join([]string{name, a, b, c}, " ") + ")"
					// Some of these are endless loops: leave them few steps.
					result, failure := run(New(plainHost{}, &Budget{steps: maxSteps - 1000}), text)
					if result == nil && failure == nil {
						t.Errorf("%s has no value", text)
					}
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, line := range lines(f) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in := New(plainHost{}, &Budget{})
		var forms []Form
		failure := in.Try(func() { forms = in.Read(&Source{Text: text}) })
		if failure != nil && int(failure.Span.Start) > len(text) {
			t.Errorf("%v is outside the text", failure)
		}
		for _, form := range forms {
			alone := &Source{Text: text[form.Span.Start:form.Span.End]}
			var again []Form
			if failure := in.Try(func() { again = in.Read(alone) }); failure != nil || len(again) != 1 || Describe(again[0].Value) != Describe(form.Value) {
				t.Errorf("the span %q does not read back as %s", alone.Text, Describe(form.Value))
			}
			if line := form.Span.OneLine(20); len(line) > 23 {
				t.Errorf("%q is too long", line)
			}
		}
	})
}

func FuzzEval(f *testing.F) {
	for _, line := range lines(f) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in := New(plainHost{}, &Budget{steps: maxSteps - 100_000})
		if _, failure := run(in, text); failure != nil && failure.Span.Source == nil {
			t.Errorf("%v has no place", failure)
		}
		if in.depth != 0 {
			t.Errorf("the depth is left at %d", in.depth)
		}
	})
}
