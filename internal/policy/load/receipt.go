package load

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
)

// AsksForReceipt reports whether a specimen's "policy" asks PolicyWitness for a receipt of
// the compiled profile. It refuses a request that PolicyWitness would refuse.
func AsksForReceipt(d *document.Decoder, section *document.Node) bool {
	capture, nonce := section.Get("capture_compiled_profile"), section.Get("capture_nonce")
	if !capture.Unset() && capture.Kind != document.Boolean {
		d.Mismatch(capture, "capture_compiled_profile", "true or false", "write it without quotes")
	}
	asks := !capture.Unset() && strings.EqualFold(capture.Text, "true")
	const hint = "give capture_compiled_profile: true and a capture_nonce of 32 lowercase hex digits, or neither"
	switch {
	case asks && nonce.Unset():
		d.Fail(capture.Position, "capture_compiled_profile has no capture_nonce", hint)
	case nonce.Unset():
	case !asks:
		d.Fail(nonce.Position, "capture_nonce has no effect without capture_compiled_profile", hint)
	case nonce.Kind != document.String || len(nonce.Text) != 32 || strings.Trim(nonce.Text, "0123456789abcdef") != "":
		d.Fail(nonce.Position, "capture_nonce "+diag.Quote(nonce.Text)+" is not a string of 32 lowercase hex digits", hint)
	}
	return asks
}
