package apps

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The words by which a variable's name tells of a secret. A name's words are its runs of letters.
var (
	// secretEndings end a word, as in PGPASSWORD. TOKENS and TOKENIZERS do not end in TOKEN.
	secretEndings = []string{
		"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWORDS", "PASSWD", "PASSPHRASE", "SSHPASS",
		"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHKEY", "AUTH", "AUTHORIZATION",
	}
	secretWords = []string{"PASS", "PAT", "JWT", "BEARER", "COOKIE", "CREDS"}
	// keyKinds come before KEY in the middle of a name, as in API_KEY_PROD.
	keyKinds = []string{"API", "ACCESS", "PRIVATE", "SIGNING", "ENCRYPTION", "MASTER", "LICENSE", "DEPLOY", "SSH"}
	// settingWords end the name of a setting about a secret, as in AUTH_URL and TOKEN_LIMIT.
	settingWords = []string{"URL", "URI", "HOST", "PORT", "DOMAIN", "DIR", "FILE", "PATH", "LIMIT", "BUDGET", "TTL", "TYPE", "MODE", "METHOD"}
	// secretNames are sessions and agents' sockets that no word gives away.
	secretNames = []string{"GPG_AGENT_INFO", "GNOME_KEYRING_CONTROL", "KRB5CCNAME", "BW_SESSION", "VSCODE_GIT_IPC_HANDLE"}
)

var secretValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`://[^/\s:@]*:[^/\s]+@`, `:[^\s]+@tcp\(`, // a password in a URL, or in MySQL's form of one
		`PRIVATE KEY( BLOCK)?-----`, `AGE-SECRET-KEY-1`, `hooks\.slack\.com/services/`,
		`(?i:(password|accountkey|_token|api_?key)=[^\s$"';&]|authorization[:=] ?(bearer|basic|token))`,
		`(^|[\s=:"',]|://)(` + strings.Join([]string{
			`(gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(live|test)_|sk-ant-|sk-proj-|pypi-AgE|dop_v1_|hvs\.|ya29\.|AIza)[\w-]{16}`,
			`(sk-|npm_|hf_)[A-Za-z0-9]{30}`, `(AKIA|ASIA)[A-Z0-9]{16}`, `eyJ[\w-]{8,}\.eyJ`,
		}, "|") + `)`,
	}, "|"))
})

func namesSecret(name string) bool {
	name = strings.ToUpper(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	switch {
	case slices.Contains(secretNames, name) || strings.HasPrefix(name, "OP_SESSION_"):
		return true
	case strings.Contains(name, "CREDENTIAL") || strings.Contains(name, "WEBHOOK"):
		return true // Here a URL is itself the way in.
	case len(words) == 0 || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || slices.Contains(settingWords, words[len(words)-1]):
		return false
	}
	for i, word := range words {
		isKey := (word == "KEY" || word == "KEYS") && (i == len(words)-1 || i > 0 && slices.Contains(keyKinds, words[i-1]))
		if isKey || word == "PWD" && i > 0 && i == len(words)-1 && words[i-1] != "OLD" || slices.Contains(secretWords, word) ||
			slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
	}
	return false
}

func namesRegistry(name string) bool {
	name = strings.ToUpper(name)
	return name == "GOPROXY" || strings.Contains(name, "INDEX") || strings.Contains(name, "REGISTRY")
}

// withoutSecret returns what a program gets of a variable: all of it, a harmless part, or nothing.
func withoutSecret(name, value string) (rest string, passed bool) {
	switch {
	case slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value)):
		return value, true
	case strings.HasSuffix(strings.ToUpper(name), "_PROXY") && !namesSecret(name):
		// Without its proxy, a program would try to go round it.
		return withoutLogin(value), true
	case namesRegistry(name) && !namesSecret(name):
		// Without its registry, a tool would take packages of the same names from the public one.
		if rest := regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(value, "://"); !secretValue().MatchString(rest) {
			return rest, true
		}
	case !namesSecret(name) && !secretValue().MatchString(value):
		return value, true
	}
	// git refuses to start if one of its numbered values is missing.
	return "", strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
}

// withoutLogin cuts the user and the password from a URL, which need not have a scheme.
func withoutLogin(address string) string {
	return regexp.MustCompile(`(?s)^(\w+://)?.*@`).ReplaceAllString(address, "$1")
}

// dropSecrets returns an environment without its secrets but for those passed, and the names that held one.
func dropSecrets(environment, passed []string) (kept, dropped []string) {
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		rest, ok := withoutSecret(name, value)
		if rest == value || slices.Contains(passed, name) {
			kept = append(kept, entry)
			continue
		}
		if dropped = append(dropped, name); ok {
			kept = append(kept, name+"="+rest)
		}
	}
	slices.Sort(dropped)
	return kept, slices.Compact(dropped)
}
