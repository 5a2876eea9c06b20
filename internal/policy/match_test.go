package policy

import (
	"strings"
	"testing"
)

func TestFilters(t *testing.T) {
	file := func(path string) Subject { return Subject{Path: path} }
	outbound := func(kind, value string) Subject { return query(t, opOutbound, kind, value) }
	to := func(address string) Subject { return outbound("remote_tcp", address) }
	on := func(address string) Subject { return outbound("local_tcp", address) }
	process := func(name string) Subject { return query(t, "signal", "", name) }
	service := query(t, "mach-lookup", "", "com.apple.logd")
	remoteHost := Address{Remote: true, Protocol: "ip", Localhost: true, Port: 80}
	localHost := Address{Protocol: "ip", Localhost: true, Port: -1}
	tests := []struct {
		filter  Filter
		subject Subject
		want    Verdict
	}{
		{literal("/a"), file("/a"), Allow},
		{literal("/a"), file("/a/b"), Deny},
		{literal("/"), file("/"), Allow},
		{literal("/"), file("/a"), Deny},
		{literal("/A"), file("/a"), Deny},
		{literal("/a/"), file("/a"), Unknown},
		{literal("/a/"), file("/a/b"), Deny},
		{subpath("/a"), file("/a"), Allow},
		{subpath("/a"), file("/a/b/c"), Allow},
		{subpath("/a"), file("/ab"), Deny},
		{subpath("/a/"), file("/a"), Allow},
		{subpath("/"), file("/"), Allow},
		{subpath("/"), file("/a"), Allow},
		{subpath(""), file("/a"), Deny},
		{subpath("/a/../b"), file("/b"), Deny},
		{subpath("/a//b"), file("/a/b"), Deny},
		{prefix("/a"), file("/ab"), Allow},
		{prefix("/a/"), file("/a"), Deny},
		{prefix(""), service, Deny},

		{Text{Key: "global-name", Value: "com.apple.logd"}, service, Allow},
		{Text{Key: "global-name", Value: "com.apple"}, service, Deny},
		{Text{Key: "global-name", Match: Prefix, Value: "com.apple."}, service, Allow},
		{Text{Key: "local-name", Value: "com.apple.logd"}, service, Deny},

		{VnodeIs{Directory}, Subject{Path: "/a", Vnode: Directory}, Allow},
		{VnodeIs{Directory}, Subject{Path: "/a", Vnode: RegularFile}, Deny},
		{VnodeIs{Directory}, file("/a"), Unknown},
		{VnodeIs{Directory}, service, Deny},
		{VnodeIs{CharacterDevice}, Subject{Path: "/a", Vnode: TTY}, Allow},
		{VnodeIs{TTY}, Subject{Path: "/a", Vnode: CharacterDevice}, Deny},

		{All{opaque, literal("/a")}, file("/a"), Unknown},
		{All{opaque, literal("/a")}, file("/b"), Deny},
		{Any{opaque, literal("/a")}, file("/a"), Allow},
		{Any{opaque, literal("/a")}, file("/b"), Unknown},
		{Not{opaque}, file("/a"), Unknown},
		{Not{Fixed{Text: `(extension "x")`}}, file("/a"), Allow},

		{remoteHost, to("127.0.0.1:80"), Allow},
		{remoteHost, to("[::1]:80"), Allow},
		{remoteHost, to("127.0.0.1:81"), Deny},
		{remoteHost, to("[::ffff:127.0.0.1]:80"), Deny},
		{remoteHost, to("192.0.2.1:80"), Deny},
		{remoteHost, to("127.0.0.2:80"), Deny},
		{remoteHost, Subject{Socket: &Socket{Domain: inetDomain, Remote: to("192.0.2.1:80").Socket.Remote, RemoteIsThisMachine: true}}, Allow},
		{Address{Remote: true, Protocol: "ip", Port: -1}, on("127.0.0.1:80"), Deny},
		{remoteHost, to("0.0.0.0:80"), Unknown},
		{localHost, on("0.0.0.0:80"), Allow},
		{localHost, on("192.0.2.1:80"), Deny},
		{localHost, to("192.0.2.1:443"), Allow},
		{localHost, outbound("path", "/s"), Deny},
		{Address{Protocol: "ip", Port: 80}, on("127.0.0.1:0"), Deny},
		{Address{Remote: true, Protocol: "udp", Port: -1}, to("127.0.0.1:53"), Deny},
		{Address{Remote: true, Protocol: "udp", Port: -1}, outbound("remote_udp", "127.0.0.1:53"), Allow},
		{Address{Remote: true, Protocol: "tcp", Family: 4, Port: -1}, to("[::1]:80"), Deny},
		{Address{Remote: true, Protocol: "tcp", Family: 6, Port: -1}, to("[::1]:80"), Allow},
		{Address{Remote: true, Protocol: "tcp", Family: 6, Port: -1}, to("[::ffff:192.0.2.1]:80"), Unknown},
		{literal("/s"), outbound("path", "/s"), Allow},
		{subpath("/"), to("127.0.0.1:80"), Deny},
		{UnixSocket{Remote: true, Path: literal("/s")}, outbound("path", "/s"), Allow},
		{UnixSocket{Remote: true, Path: literal("/s")}, outbound("path", "/t"), Deny},
		{UnixSocket{Path: literal("/s")}, file("/s"), Deny},
		{UnixSocket{}, outbound("path", "/s"), Allow},
		{UnixSocket{}, to("127.0.0.1:80"), Deny},
		{SocketIs{Domain: "AF_INET", Protocol: -1}, to("127.0.0.1:80"), Allow},
		{SocketIs{Type: "SOCK_DGRAM", Protocol: -1}, to("127.0.0.1:80"), Deny},
		{SocketIs{Protocol: 2}, to("127.0.0.1:80"), Deny},

		{Target{"self"}, process("self"), Allow},
		{Target{"self"}, process("child"), Deny},
		{Target{"same-sandbox"}, process("self"), Allow},
		{Target{"same-sandbox"}, process("child"), Allow},
		{Target{"same-sandbox"}, process("outside"), Deny},
		{Target{"children"}, process("child"), Allow},
		{Target{"children"}, Subject{Process: SameSandbox}, Deny},
		{Target{"pgrp"}, process("outside"), Deny},
		{Target{"others"}, process("outside"), Allow},
		{Target{"others"}, process("self"), Deny},
		{Target{"others"}, process("child"), Deny},
		{Target{"others"}, Subject{Process: Outside | SameGroup}, Unknown},
	}
	for _, test := range tests {
		got := verdictUnder(test.filter, test.subject)
		if got.Verdict != test.want || (got.Why != "") != (test.want == Unknown) {
			t.Errorf("%v on %+v %+v: got %v (%s), want %v", test.filter, test.subject, test.subject.Socket, got.Verdict, got.Why, test.want)
		}
	}
}

func TestParseSubjectGuessesTheKind(t *testing.T) {
	tests := []struct {
		op          Operation
		value, want string
	}{
		{opData, "/a", "path"},
		{opData, "a:b", "path"},
		{"process-fork", "", "none"},
		{"process-exec*", "tool", "path"},
		{"process-info-pidinfo", "self", "target"},
		{"sysctl-read", "hw.ncpu", "sysctl_name"},
		{"ipc-posix-shm-read-data", "/apple.shm", "ipc_posix_name"},
		{opOutbound, "/run/a:b", "path"},
		{opOutbound, "localhost:80", "remote_tcp"},
		{"network-bind", "[::]:80", "local_tcp"},
	}
	for _, test := range tests {
		if _, got, err := ParseSubject(test.op, "", test.value); got != test.want || err != nil {
			t.Errorf("%s %s: got %q, %v, want %q", test.op, test.value, got, err, test.want)
		}
	}
	if got := query(t, "darwin-notification-post", "notification_payload", "x"); got.NameKind != "notification-payload" {
		t.Errorf("got %+v", got)
	}
}

func TestParseSubjectErrors(t *testing.T) {
	tests := []struct{ kind, value, want string }{
		{"local_tcp", "example.com:80", "not a numeric address"},
		{"remote_tcp", "example.com", "not a host and a port"},
		{"remote_tcp", "0x7f.1:80", "ends in a number"},
		{"remote_tcp", "127.0.0.1:70000", "not a host and a port"},
		{"target", "parent", "use self, child or outside"},
		{"none", "x", "takes no value"},
		{"path", "", "needs a value"},
		{"path", "/a\x00b", "NUL"},
		{"globl_name", "x", "did you mean global_name"},
		{"", "x", "give a filter kind"},
	}
	for _, test := range tests {
		if _, _, err := ParseSubject("lsopen", test.kind, test.value); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %q: got %v, want %q", test.kind, test.value, err, test.want)
		}
	}
}
