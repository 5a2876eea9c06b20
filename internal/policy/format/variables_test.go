package format

import (
	"strings"
	"testing"
)

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"", "${a}", "$${a}", "${", "${${a}}", "$$${b}", "${b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped := strings.ReplaceAll(text, "${", "$${")
		if got, err := (Variables{"a": "1"}).Expand(escaped); err != nil || got != text {
			t.Errorf("Expand(%q) = %q, %v", escaped, got, err)
		}
		if got, err := (Variables{}).expand(text, false); err != nil || got != text {
			t.Errorf("with nothing known, %q became %q, %v", text, got, err)
		}
	})
}

func TestAVariableThatIsTheRootGivesOneSlash(t *testing.T) {
	if got, err := (Variables{"HOME": "/"}).Expand("${HOME}/.ssh ${HOME}"); got != "/.ssh /" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
