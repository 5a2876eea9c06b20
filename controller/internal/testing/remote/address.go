package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/shell"
)

// ServeCommand is the command of sandwitness that ssh runs on another machine.
const ServeCommand = "serve-runner"

// IsLocal reports whether a value of --host means this machine.
func IsLocal(host string) bool { return host == "" || host == "local" }

// CheckHost says what is wrong with a value of --host.
func CheckHost(host string) error {
	if IsLocal(host) {
		return nil
	}
	_, err := sshArguments(host, "")
	return err
}

// sshArguments returns the arguments with which ssh starts Sandwitness on a host.
func sshArguments(host, binary string) ([]string, error) {
	address, err := parseHost(host)
	if err != nil {
		return nil, fmt.Errorf("--host: %w\nhint: it takes local or ssh://[user@]host[:port][/path/to/sandwitness]", err)
	}
	if address.Path != "" && address.Path != "/" {
		binary = address.Path
	}
	program, err := remoteProgram(cmp.Or(binary, "sandwitness"))
	if err != nil {
		return nil, err
	}
	var arguments []string
	for _, option := range []string{
		"BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3",
		// What a config sets up for logging in would garble the stream, or clash between jobs.
		"RequestTTY=no", "RemoteCommand=none", "ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no",
	} {
		arguments = append(arguments, "-o", option)
	}
	if address.User != nil {
		arguments = append(arguments, "-l", address.User.Username())
	}
	if address.Port() != "" {
		arguments = append(arguments, "-p", address.Port())
	}
	return append(arguments, "--", address.Hostname(), program+" "+ServeCommand), nil
}

// parseHost admits only plain names, as ssh puts them unquoted into a config's ProxyCommand.
func parseHost(host string) (*url.URL, error) {
	address, err := url.Parse(host)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	plain := regexp.MustCompile(`^\w[\w.@-]*$`).MatchString
	ip, ipErr := netip.ParseAddr(address.Hostname())
	isIP := ipErr == nil && (ip.Zone() == "" || plain(ip.Zone()))
	port, portErr := strconv.ParseUint(cmp.Or(address.Port(), "22"), 10, 16)
	_, hasPassword := address.User.Password()
	switch {
	case hasPassword:
		return nil, errors.New("a password cannot be given; use a key")
	case address.Scheme != "ssh" || strings.ContainsAny(host, "?#"):
		return nil, fmt.Errorf("%q is not an ssh address", host)
	case !isIP && !plain(address.Hostname()):
		return nil, fmt.Errorf("%q is not a host's name", address.Hostname())
	case address.User != nil && !plain(address.User.Username()):
		return nil, fmt.Errorf("%q is not a user's name", address.User.Username())
	case portErr != nil || port == 0:
		return nil, fmt.Errorf("%s is not a port", address.Port())
	}
	return address, nil
}

// remoteProgram quotes a path for the login shell, which starts in the home directory.
func remoteProgram(path string) (string, error) {
	// Shells disagree on what these mean between single quotes.
	if strings.ContainsFunc(path, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }) {
		return "", fmt.Errorf("the remote binary's path %q has a backslash or a control character", path)
	}
	if inHome, ok := strings.CutPrefix(strings.TrimPrefix(path, "/"), "~/"); ok {
		path = "./" + inHome
	}
	return shell.Quote(path), nil
}
