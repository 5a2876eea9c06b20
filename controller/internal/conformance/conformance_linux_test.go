package conformance_test

import (
	"bytes"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/conformance"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// notTried lists, by the start of the reason, the cases that get no real attempt.
var notTried = map[string]string{
	"no probe tries this operation alone": "order-11 tree-01 tree-02 tree-03 tree-04 tree-05 tree-06 tree-07 tree-08 tree-09 tree-10 " +
		"spelling-07 target-01 target-02",
	"the address is not 127.0.0.1": "network-02 network-08 network-10 network-11",
	"the runner cannot attempt it": "name-01 name-02 name-03",
	"Linux has no such sysctl":     "name-05",
}

func try(t *testing.T, c conformance.Case, flags ...string) error {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	specimen, err := c.Specimen(listener.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return err
	}
	dir := testenv.Dir(t)
	command := exec.Command(filepath.Join(testenv.Bin(t), "sandwitness"), append([]string{"run", "--work-dir", dir, "-"}, flags...)...)
	command.Stdin, command.Env = bytes.NewReader(specimen), []string{"HOME=" + dir}
	envelope, _ := command.Output() // the envelope tells of any failure
	return c.Compare(envelope)
}

func cases(t *testing.T) []conformance.Case {
	t.Helper()
	all, err := conformance.Cases()
	if err != nil || len(all) == 0 {
		t.Fatalf("no verdicts: %v", err)
	}
	return all
}

func TestRealAttemptsAgreeWithMacs(t *testing.T) {
	for _, c := range cases(t) {
		t.Run(c.ID, func(t *testing.T) {
			err := try(t, c)
			for want, ids := range notTried {
				if slices.Contains(strings.Fields(ids), c.ID) {
					var reason conformance.NotTriedError
					if !errors.As(err, &reason) || !strings.HasPrefix(reason.Error(), want) {
						t.Errorf("got %v, but it is listed as not tried: %s", err, want)
					}
					return
				}
			}
			if err != nil {
				t.Errorf("%v\n%+v", err, c)
			}
		})
	}
}

func TestOnlyTheRightVerdictFromARealAttemptHolds(t *testing.T) {
	c := cases(t)[0]
	if err := try(t, c, "--predict"); !errors.As(err, new(conformance.NotTriedError)) {
		t.Errorf("a prediction gave %v", err)
	}
	c.Expect = "deny"
	if err := try(t, c); err == nil || !strings.HasPrefix(err.Error(), "got allow") {
		t.Errorf("the wrong verdict gave %v", err)
	}
}
