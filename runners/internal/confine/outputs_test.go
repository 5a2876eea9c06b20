//go:build linux || darwin

package confine

import "testing"

func TestIsRecord(t *testing.T) {
	for head, want := range map[string]bool{
		`{"operation":"file-read-data","kind":"path","target":"/a","allowed":true}`: true, // macOS
		`{"operation":"add","amount":1}`:                                            false,
		`{"time_unix_ms":1,"target":"/a,\"action\":\"Read"}`:                        false,
		"{\"time_unix_ms\":1}\n{\"pid\":1,\"action\":\"Read\"}":                     false,
	} {
		if got := isRecord([]byte(head)); got != want {
			t.Errorf("isRecord(%q) = %v, want %v", head, got, want)
		}
	}
}
