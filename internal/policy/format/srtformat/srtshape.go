package srtformat

import (
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// srtShape is what sandbox-runtime 0.0.84 accepts. It is built when needed, so that
// sandwitness-exec starts no slower for any other format.
func srtShape() *shape {
	paths := listOf(someText().or(strictObject(fields{"path": someText(), "literal": boolean().where("true", value.isTrue)}, "path", "literal")))
	program := textThat("an absolute path", path.IsAbs)
	return object(fields{
		"default": oneOf("deny", "allow"),
		"network": srtNetworkShape(),
		"filesystem": object(fields{
			"default": oneOf("deny", "allow"), "disabled": boolean(), "allowGitConfig": boolean(),
			"denyRead": paths, "allowRead": paths, "allowWrite": paths, "denyWrite": paths,
		}, "denyRead", "allowWrite", "denyWrite"),
		"credentials":               credentialsShape(strictObject),
		"ignoreViolations":          mapOf(listOf(anyText())),
		"enableWeakerNestedSandbox": boolean(), "allowNestedUserNamespaces": boolean(), "enableWeakerNetworkIsolation": boolean(),
		"allowAppleEvents": boolean(), "allowPty": boolean(),
		"mandatoryDenySearchDepth": wholeNumber(1, 10),
		"ripgrep":                  object(fields{"command": anyText(), "args": listOf(anyText()), "argv0": anyText()}, "command"),
		"seccomp":                  object(fields{"applyPath": anyText(), "argv0": anyText()}),
		"bwrapPath":                program, "socatPath": program, "javaAgentJarPath": program,
		"git":     object(fields{"safeDirectories": listOf(anyText())}),
		"windows": mapOf(nil),
		"$schema": nil,
	}, "network", "filesystem")
}

func srtNetworkShape() *shape {
	const wantHost = `a host such as "example.com", "*.example.com:443" or "[::1]"`
	port, address := wholeNumber(1, 65535), textThat("a URL", isURL)
	requests := listOf(someText().or(mapOf(nil)))
	return object(fields{
		"default":             oneOf("deny"),
		"allowedDomains":      listOf(textThat(wantHost, isHostAndPort)),
		"deniedDomains":       listOf(textThat(`"*" or `+wantHost, func(s string) bool { return hostOf(s) == "*" || isHostAndPort(s) })),
		"deniedDomainReasons": mapOf(someText()),
		"allowRead":           requests, "allowWrite": requests, "askRead": requests, "askWrite": requests, "denyRead": requests, "denyWrite": requests,
		"deniedResolvedAddresses": listOf(textThat("an IP address or a range of them", isAddressRange)),
		"allowUnixSockets":        listOf(anyText()),
		"allowLocalPorts":         listOf(port),
		"allowMachLookup":         machServicesShape(),
		"allowAllUnixSockets":     boolean(), "allowLocalBinding": boolean(), "strictAllowlist": boolean(),
		"allowPlaintextHeaderSet": boolean(), "refuseOpaqueTunnels": boolean(), "requireHostMatch": boolean(),
		"httpProxyPort": port, "socksProxyPort": port,
		"mitmProxy":              object(fields{"socketPath": someText(), "domains": nonEmptyListOf(hostShape())}, "socketPath", "domains"),
		"parentProxy":            object(fields{"http": address, "https": address, "noProxy": anyText()}),
		"stripResponseHeaders":   listOf(someText()),
		"ambiguousRequestTarget": oneOf("refuse", "asSpelled", "normalize"),
		"tlsTerminate": object(fields{
			"caCertPath": someText(), "caKeyPath": someText(), "excludeDomains": listOf(hostShape()), "extraCaCertPaths": listOf(someText()),
			"maxTunnels": wholeNumber(1, 65536), "handshakeTimeoutMs": wholeNumber(100, 600000),
		}).where("given caCertPath and caKeyPath together", func(v value) bool { return v.get("caCertPath").isSet() == v.get("caKeyPath").isSet() }),
	}, "allowedDomains", "deniedDomains")
}

func machServicesShape() *shape {
	return listOf(textThat("a name with no * but at its end", func(s string) bool { return !strings.Contains(strings.TrimSuffix(s, "*"), "*") }))
}

func credentialsShape(outer func(fields, ...string) *shape) *shape {
	variable, signing := textThat("the name of a variable", isVariableName), oneOf("deny", "passthrough")
	credential := func(key string, name *shape) *shape {
		return listOf(object(fields{
			key: name, "mode": oneOf("deny", "mask"), "extract": anyText(), "onExtractNoMatch": oneOf("warn", "deny", "error"),
			"decode": oneOf("jwt"), "maskClaims": nonEmptyListOf(someText()), "maskDuplicates": boolean(), "injectHosts": listOf(hostShape()),
		}, key, "mode"))
	}
	return outer(fields{
		"files": credential("path", someText()), "envVars": credential("name", variable), "allowPlaintextInject": boolean(),
		"awsPairs": listOf(outer(fields{"accessKeyIdVar": variable, "secretAccessKeyVar": variable, "sessionTokenVar": variable},
			"accessKeyIdVar", "secretAccessKeyVar")),
		"sigv4": outer(fields{"streaming": signing, "presigned": signing, "sigv4a": signing}),
	})
}

// checkSRT finds what srt refuses in a file of the right shape.
func (r *review) checkSRT(root value, system string) {
	if top := root.get("default"); top.text() == "allow" && root.get("network", "default").text() != "deny" {
		r.refuse(top, `"allow" needs network.default: "deny"`)
	} else if top.text() == "allow" && system != macOS {
		r.refuse(top, `"allow" is supported on macOS only`)
	}
	denies := slices.Concat(root.get("filesystem", "denyRead").items(), root.get("filesystem", "denyWrite").items())
	credentials := root.get("credentials")
	for _, c := range slices.Concat(credentials.get("files").items(), credentials.get("envVars").items()) {
		if r.checkCredential(root, c); c.get("mode").text() == "deny" {
			denies = append(denies, c.get("path"))
		}
	}
	for _, deny := range denies {
		name := deny.text()
		if strings.HasSuffix(name, "/") && agent.IsGlob(name) && (name[0] == '/' || name[0] == '~') && !root.get("filesystem", "disabled").isTrue() {
			r.refuse(deny, "has the glob %s, which ends in a slash and so matches nothing", deny.brief())
		}
	}
}

func (r *review) checkCredential(root, c value) {
	hosts := c.get("injectHosts")
	for _, host := range hosts.items() {
		if !slices.ContainsFunc(root.get("network", "allowedDomains").items(), func(allowed value) bool { return coversHost(hostOf(allowed.Text), host.Text) }) {
			r.refuse(host, "has %s, which network.allowedDomains does not allow", host.brief())
		}
	}
	if claims := c.get("maskClaims"); claims.isSet() && !c.get("decode").isSet() {
		r.refuse(claims, "needs decode")
	}
	switch {
	case c.get("mode").text() != "mask":
	case hosts.isSet() && len(hosts.Items) == 0:
		r.refuse(hosts, "is empty, so the credential would never be used")
	case strings.HasSuffix(c.get("path").text(), "/"):
		r.refuse(c.get("path"), `is a folder, and "mask" is for one file`)
	case !root.get("network", "tlsTerminate").isSet() && !root.get("credentials", "allowPlaintextInject").isTrue():
		r.refuse(c.get("mode"), `"mask" needs network.tlsTerminate`)
	}
}

func coversHost(pattern, host string) bool {
	pattern, host = strings.ToLower(pattern), strings.ToLower(host)
	return pattern == host || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
}

func hostShape() *shape { return textThat(`a host such as "example.com" or "*.example.com"`, isHost) }

// hostOf takes the port and the brackets off an entry of a host list.
func hostOf(entry string) string {
	if i := strings.LastIndexByte(entry, ':'); i > 0 && (strings.Count(entry, ":") == 1 || entry[i-1] == ']') {
		if _, err := strconv.ParseUint(entry[i+1:], 10, 16); err == nil && entry[i+1] != '0' {
			entry = entry[:i]
		}
	}
	if inner, ok := strings.CutPrefix(entry, "["); ok && strings.HasSuffix(inner, "]") {
		return inner[:len(inner)-1]
	}
	return entry
}

func isHostAndPort(entry string) bool {
	return (strings.Count(entry, ":") < 2 || entry[0] == '[') && isHost(hostOf(entry))
}

func isHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return true
	}
	domain, isWildcard := strings.CutPrefix(host, "*.")
	if isWildcard && strings.Contains(domain, "..") || !isWildcard && strings.Contains(domain, "*") {
		return false
	}
	return !strings.ContainsAny(domain, "/:") && strings.Contains(domain, ".") && strings.Trim(domain, ".") == domain
}

func isAddressRange(text string) bool {
	_, notAddress := netip.ParseAddr(text)
	_, notRange := netip.ParsePrefix(text)
	return notAddress == nil || notRange == nil
}

func isURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Scheme != ""
}

func isVariableName(name string) bool {
	return name != "" && name[0] > '9' && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_0123456789") == ""
}
