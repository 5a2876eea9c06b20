package seatbelt

import "testing"

func TestReportsBecomeRecordLines(t *testing.T) {
	for report, want := range map[string]recorded{
		"allow file-read-data /Users/a/b c":                         {"file-read-data", "path", "/Users/a/b c", true},
		"allow mach-lookup com.apple.logd":                          {"mach-lookup", "global_name", "com.apple.logd", true},
		"allow network-outbound remote:*:443":                       {"network-outbound", "remote_tcp", "0.0.0.0:443", true},
		`allow file-ioctl path:/dev/tty ioctl-command:(_IO "t" 19)`: {"file-ioctl", "path", "/dev/tty", true},
		"allow signal children [sh(7)] signum:15":                   {"signal", "target", "child", true},
		"allow system-socket domain:32 type:2 protocol:2":           {"system-socket", "", "AF_SYSTEM SOCK_DGRAM 2", true},
		"allow mach-register a.b (per-pid)":                         {"mach-register", "local_name", "a.b", true},
		"allow file-issue-extension target:/a class:b":              {"file-issue-extension", "path", "/a", true},
		"allow file-read-data  /a":                                  {"file-read-data", "path", "/a", true},
		"deny(1) process-fork":                                      {"process-fork", "none", "", false},
	} {
		if event, _ := parseEvent("Sandbox: curl(12) " + report + "\ntag"); event.recorded() != want {
			t.Errorf("%s: got %+v, want %+v", report, event.recorded(), want)
		}
	}
}

func TestReportingCarriesTheTag(t *testing.T) {
	const want = `(version 1)(allow default (with report) (with message "TAG"))(allow file-write-setugid job-creation)`
	if got := Reporting("TAG"); got != want {
		t.Errorf("got %s", got)
	}
}
