package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// digests hashes a policy as it was submitted, and then with its imports. Names
// of files are left out, so that a checkout elsewhere hashes the same.
func digests(policy *runnerv1.Policy) (source, closure string) {
	hash := sha256.New()
	for _, fragment := range policy.GetSources() {
		hash.Write(fragment.GetText())
	}
	if pledge := policy.GetPledge(); pledge != nil {
		if pledge.Promises != nil {
			fmt.Fprintf(hash, "promises %q\n", *pledge.Promises)
		}
		if pledge.Execpromises != nil {
			fmt.Fprintf(hash, "execpromises %q\n", *pledge.Execpromises)
		}
		for _, unveil := range pledge.Unveil {
			fmt.Fprintf(hash, "unveil %q %q\n", unveil.GetPath(), unveil.GetPermissions())
		}
	}
	source = hex.EncodeToString(hash.Sum(nil))
	for _, imported := range policy.GetImports() {
		fmt.Fprintf(hash, "\x00import %q %x\n", imported.GetName(), sha256.Sum256(imported.GetSource().GetText()))
	}
	return source, hex.EncodeToString(hash.Sum(nil))
}
