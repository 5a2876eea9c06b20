package sbpl

import (
	"fmt"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// RuleFor writes the narrowest rule that gives a verdict on one subject.
func RuleFor(verdict policy.Verdict, operation policy.Operation, subject *policy.Subject) string {
	if filter := FilterFor(subject); filter != "" {
		return fmt.Sprintf("(%s %s %s)", verdict, operation, filter)
	}
	return fmt.Sprintf("(%s %s)", verdict, operation)
}

// FilterFor writes the narrowest filter that matches a subject, or "" if no
// filter can tell it from others.
func FilterFor(subject *policy.Subject) string {
	switch {
	case subject.Path != "":
		return "(literal " + Quote(subject.Path) + ")"
	case subject.NameKind != "":
		return "(" + subject.NameKind + " " + Quote(subject.Name) + ")"
	case subject.Process&policy.Self != 0:
		return "(target self)"
	case subject.Process&policy.SameSandbox != 0:
		return "(target same-sandbox)"
	case subject.Socket == nil:
		return ""
	}
	socket := subject.Socket
	end, address := "remote", socket.Remote
	if !address.IsValid() {
		end, address = "local", socket.Local
	}
	if !address.IsValid() {
		return ""
	}
	protocol, host := "udp", "*"
	if socket.Type == "SOCK_STREAM" {
		protocol = "tcp"
	}
	if ip := address.Addr().String(); ip == "127.0.0.1" || ip == "::1" {
		host = "localhost"
	}
	return fmt.Sprintf("(%s %s %s)", end, protocol, Quote(host+":"+strconv.Itoa(int(address.Port()))))
}
