package sbpl

import (
	"cmp"
	"strconv"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// onLinux is defined only there, so that a profile can tell by (defined? 'sandwitness-linux).
const onLinux = "sandwitness-linux"

// linuxAliases are Seatbelt's operations on things that Linux keeps as files.
var linuxAliases = sync.OnceValue(func() []policy.Alias {
	const read, write, create, unlink = "file-read-data", "file-write-data", "file-write-create", "file-write-unlink"
	const semaphorePrefix = policy.SharedMemoryDir + "sem."
	type operations = []policy.Operation

	regular := policy.VnodeIs{Vnode: policy.RegularFile}
	object := policy.All{pathPrefix(policy.SharedMemoryDir), pathRegex(`^/dev/shm/[^/]+$`), regular}
	// sem_open fills a file under a random name, glibc's or musl's, and links it into place.
	draft := policy.All{object, policy.Own{}, pathRegex(`^/dev/shm/(sem\.` + strings.Repeat("[A-Za-z0-9]", 6) + `|tmp-[0-9]+)$`)}
	memory := policy.All{object, policy.Not{Filter: pathPrefix(semaphorePrefix)}, policy.Not{Filter: draft}}
	semaphore := policy.All{object, pathPrefix(semaphorePrefix), policy.Not{Filter: draft}}
	memoryName, semaphoreName := namesUnder(policy.SharedMemoryDir), namesUnder(semaphorePrefix)
	masters := policy.Any{policy.Text{Key: policy.PathKey, Value: "/dev/ptmx"}, policy.Text{Key: policy.PathKey, Value: "/dev/pts/ptmx"}}
	memoryFile, semaphoreFile := fileUnder(policy.SharedMemoryDir), fileUnder(semaphorePrefix)
	master := func(string) policy.Subject { return policy.Subject{Path: "/dev/ptmx", Vnode: policy.CharacterDevice} }

	return []policy.Alias{
		{Operation: "pseudo-tty", Of: operations{read, write, "file-ioctl"}, Files: masters, Translate: withoutSubject, File: master},
		{Operation: "ipc-posix-shm-read-data", Of: operations{read}, Files: memory, Translate: memoryName, File: memoryFile},
		{Operation: "ipc-posix-shm-write-data", Of: operations{write}, Files: memory, Translate: memoryName, File: memoryFile},
		{Operation: "ipc-posix-shm-write-create", Of: operations{create}, Files: memory, Translate: memoryName, File: memoryFile},
		{Operation: "ipc-posix-shm-write-unlink", Of: operations{unlink}, Files: memory, Translate: memoryName, File: memoryFile},
		{Operation: "ipc-posix-sem-open", Of: operations{read, write}, Files: semaphore, Translate: semaphoreName, File: semaphoreFile},
		{Operation: "ipc-posix-sem-create", Of: operations{create}, Files: semaphore, Translate: semaphoreName, File: semaphoreFile},
		{Operation: "ipc-posix-sem-unlink", Of: operations{unlink}, Files: semaphore, Translate: semaphoreName, File: semaphoreFile},
		{Operation: "ipc-posix-sem-create", Of: operations{read, write, create, unlink}, Files: draft},
	}
})

// fileUnder gives the file for an ipc-posix-name. With no name, it gives one that no rule is likely to single out.
func fileUnder(start string) func(string) policy.Subject {
	return func(name string) policy.Subject {
		return policy.Subject{Path: start + cmp.Or(strings.TrimPrefix(name, "/"), "any-name"), Vnode: policy.RegularFile}
	}
}

func pathPrefix(start string) policy.Filter {
	return policy.Text{Key: policy.PathKey, Match: policy.Prefix, Value: start}
}

func pathRegex(pattern string) policy.Filter {
	regex, err := policy.NewRegex(policy.PathKey, pattern)
	if err != nil {
		return policy.Opaque{Text: pattern, Why: err.Error()}
	}
	return regex
}

// withoutSubject keeps a leaf that tests the process, and makes any other false.
func withoutSubject(leaf policy.Filter) policy.Filter {
	switch leaf.(type) {
	case policy.Own, policy.Fixed, policy.Opaque:
		return leaf
	}
	return policy.Fixed{}
}

// namesUnder turns a test of an ipc-posix-name into one of the file, whose path is
// start and then the name without its leading slash.
func namesUnder(start string) func(policy.Filter) policy.Filter {
	return func(leaf policy.Filter) policy.Filter {
		if key, _ := policy.KeyAndStart(leaf); key != "ipc-posix-name" {
			return withoutSubject(leaf)
		}
		if regex, isRegex := leaf.(*policy.Regex); isRegex {
			return regexUnder(start, regex.Pattern)
		}
		text, _ := leaf.(policy.Text)
		return policy.Text{Key: policy.PathKey, Match: text.Match, Value: start + strings.TrimPrefix(text.Value, "/")}
	}
}

// regexUnder is namesUnder for a regex. A name has no slash but its first, so that anchors a pattern too.
func regexUnder(start, pattern string) policy.Filter {
	rest, gap := pattern, ".*"
	for _, anchor := range [...]string{"^/?", "^/", "^", "/"} {
		if after, ok := strings.CutPrefix(pattern, anchor); ok {
			rest, gap = after, ""
			break
		}
	}
	bare := strings.NewReplacer("[^/", "[", "[^", "[").Replace(rest)
	if strings.ContainsAny(bare, "^/") || strings.IndexAny(bare, "*+?") == 0 || gap == "" && hasOuterChoice(bare) {
		return policy.Opaque{Text: pattern, Why: "on Linux a pattern for an ipc-posix-name can have ^ and / only at its start, and | only in a group"}
	}
	if rest == "" {
		return pathPrefix(start)
	}
	return pathRegex("^" + strings.ReplaceAll(start, ".", `\.`) + gap + "(" + rest + ")")
}

// hasOuterChoice reports whether a pattern has a | that is in no group.
func hasOuterChoice(pattern string) bool {
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		case '|':
			if depth <= 0 {
				return true
			}
		}
	}
	return false
}

// macOS names its pseudo-terminals with this and three digits.
const macTerminalPrefix, macTerminals = "/dev/ttys", 1000

// terminalNumbers returns a pattern for the numbers of the pseudo-terminals that a filter matches, or "".
func terminalNumbers(filter policy.Filter) string {
	const anyNumber = "[0-9]+"
	matcher := Model(nil, "")
	matches := func(number int) bool {
		matched, _ := matcher.Test(filter, &policy.Subject{Path: macTerminalPrefix + strconv.Itoa(macTerminals + number)[1:]})
		return matched
	}
	// To try every name is slow, so the usual filters are answered at once.
	switch f := filter.(type) {
	case policy.Text:
		if spellsDigits := strings.ContainsAny(f.Value, "0123456789"); !spellsDigits && matches(0) {
			return anyNumber
		} else if !spellsDigits {
			return ""
		}
	case *policy.Regex:
		if f.Pattern == "^"+macTerminalPrefix+anyNumber+"$" {
			return anyNumber
		}
	}
	var numbers []string
	for number := range macTerminals {
		if matches(number) {
			numbers = append(numbers, strconv.Itoa(number))
		}
	}
	switch len(numbers) {
	case 0:
		return ""
	case macTerminals:
		return anyNumber
	}
	return "(" + strings.Join(numbers, "|") + ")"
}

// withLinuxTerminals widens a filter that names /dev/ttysNNN to /dev/pts/N. The text is its argument.
func (c *compiler) withLinuxTerminals(f *filter, text string) *filter {
	if key, _ := policy.KeyAndStart(f.Filter); c.options.OS != "linux" || key != policy.PathKey || !strings.Contains(text, "/tty") {
		return f
	}
	c.in.Step(macTerminals)
	pattern := terminalNumbers(f.Filter)
	if pattern == "" {
		return f
	}
	c.in.Allocate(128 + len(pattern))
	return c.anyOf([]*filter{f, c.leaf(pathRegex("^" + policy.TerminalDir + pattern + "$"))})
}
