package differential

import (
	"bytes"
	"context"
	"encoding/gob"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

var (
	size = flag.Int("operations", 6000, "calls to make in each mode")
	seed = flag.Uint64("seed", 1, "seed of the trees, profiles and calls")
)

const callsPerRound = 300

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type child struct {
	t   *testing.T
	pid int
	in  *gob.Encoder
	out *gob.Decoder
}

// start runs this binary in root, after the words of launcher. If it does not
// start, the error holds what it printed.
func start(t *testing.T, root string, launcher ...string) (*child, error) {
	self, err := os.Executable()
	check(t, err)
	dir, err := os.Open(root)
	check(t, err)
	defer dir.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	words := slices.Concat(launcher, []string{self, childFlag, root})
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	var stderr bytes.Buffer
	command.Dir, command.ExtraFiles, command.Stderr, command.WaitDelay = root, []*os.File{dir}, &stderr, time.Second
	in, err := command.StdinPipe()
	check(t, err)
	out, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	c := &child{t: t, in: gob.NewEncoder(in), out: gob.NewDecoder(out)}
	if c.out.Decode(&c.pid) != nil {
		return nil, fmt.Errorf("%w: %s", command.Wait(), &stderr)
	}
	t.Cleanup(func() {
		in.Close()
		if err := command.Wait(); err != nil {
			t.Errorf("%v: %s", err, &stderr)
		}
	})
	return c, nil
}

func (c *child) make(request call) (r result) {
	check(c.t, c.in.Encode(request))
	check(c.t, c.out.Decode(&r))
	return r
}

// describe lists all that the calls can change in a tree.
func describe(t *testing.T, root string) string {
	g := generator{root: root}
	g.survey()
	var text strings.Builder
	for _, path := range g.known {
		var stat unix.Stat_t
		check(t, unix.Lstat(root+path, &stat))
		var content []byte
		if stat.Mode&unix.S_IFMT == unix.S_IFREG {
			content, _ = os.ReadFile(root + path)
		}
		if stat.Mtim.Sec > 0o7777 { // no call chose it
			stat.Mtim.Sec = 0
		}
		link, _ := os.Readlink(root + path)
		value := make([]byte, 16)
		n, _ := unix.Lgetxattr(root+path, attribute, value)
		fmt.Fprintf(&text, "%s %o %d %d %q %q %q\n", path, stat.Mode, stat.Nlink, stat.Mtim.Sec, content, strings.TrimPrefix(link, root), value[:max(n, 0)])
	}
	return text.String()
}

// A tally counts the calls that the model allows and that succeed, that it
// denies, and that fail for another reason; and the profiles that were refused.
type tally struct{ allowed, denied, failed, refused int }

func (n *tally) total() int { return n.allowed + n.denied + n.failed }

func TestExactModeEqualsTheModel(t *testing.T)        { compare(t, "exact") }
func TestKernelModeNeverExceedsTheModel(t *testing.T) { compare(t, "kernel") }

func compare(t *testing.T, mode string) {
	want := *size
	if testing.Short() {
		want = 3 * callsPerRound
	}
	var n tally
	for i := uint64(0); n.total() < want; i++ {
		if !t.Run(fmt.Sprint(i), func(t *testing.T) { round(t, mode, rand.New(rand.NewPCG(*seed, i)), &n) }) {
			return
		}
		if i > uint64(want/10) {
			t.Fatalf("too few rounds ran: %+v", n)
		}
	}
	t.Logf("seed %d: %+v", *seed, n)
	if n.allowed < want/20 || n.denied < want/50 {
		t.Error("too few calls were allowed, or too few denied, to show anything")
	}
}

func round(t *testing.T, mode string, random *rand.Rand, n *tally) {
	base := testenv.Dir(t)
	root, twinRoot := base+"/1/top", base+"/2/top"
	check(t, os.MkdirAll(root, 0o700))
	check(t, os.MkdirAll(twinRoot, 0o700))
	g := &generator{Rand: random, root: root}
	plant(t, g, twinRoot)
	text := g.profile()
	if mode == "kernel" { // which refuses to start unless metadata can be read
		text = strings.ReplaceAll(text, "file-read-metadata", "file-read-data") + "(allow file-read-metadata)\n"
	}
	// A rule may name a link, which must then protect nothing but the link, or may match nothing.
	text = strings.ReplaceAll(text, "\n", " ; sandwitness:ignore symlinked_path never_matches inapplicable_filter\n")
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "p", Text: []byte(text)}}, sbpl.Options{OS: "linux"})
	check(t, err)
	confined, err := start(t, root, filepath.Join(testenv.Bin(t), "sandwitness-exec"), "--enforce", mode, "-p", text)
	if err != nil && mode == "kernel" && strings.Contains(err.Error(), "--allow-unenforced") {
		n.refused++
		return
	}
	check(t, err)
	var twin *child
	if mode == "exact" {
		twin, err = start(t, twinRoot)
		check(t, err)
	}
	for i := range callsPerRound {
		if i%20 == 0 {
			g.survey()
		}
		c := g.call()
		o := oracle{policy: profile.Policy, root: root, pid: confined.pid}
		if o.consider(c); o.astray || twin == nil && (c.Kind == "access" || c.Kind == "openat2") {
			continue
		}
		got := confined.make(c)
		if fault := o.judge(c, got, twin, n); fault != "" {
			t.Fatalf("seed %d, call %d: %+v gave %v, %s\n%s\n%s", *seed, i, c, got, fault, text, describe(t, root))
		}
	}
	if got, want := describe(t, root), describe(t, twinRoot); twin != nil && got != want {
		t.Errorf("the confined tree:\n%s\nits twin:\n%s\n%s", got, want, text)
	}
}

// plant makes the same tree twice.
func plant(t *testing.T, g *generator, twinRoot string) {
	allowAll, err := sbpl.Compile([]sbpl.Source{{Text: []byte("(version 1) (allow default)")}}, sbpl.Options{OS: "linux"})
	check(t, err)
	for range 40 {
		g.survey()
		c := g.planting()
		o := oracle{policy: allowAll.Policy, root: g.root}
		if o.consider(c); !o.astray {
			// Many fail, and alike in both.
			_, _ = c.perform(g.root)
			_, _ = c.perform(twinRoot)
		}
	}
	g.survey()
}

// judge says what is wrong with a result. With no twin it only checks denials.
func (o *oracle) judge(c call, got result, twin *child, n *tally) string {
	switch {
	case o.denial != "" && got.Errno == 0:
		return "but the model denies " + o.denial
	case o.denial != "" && (twin == nil || got.Errno == o.errno):
		n.denied++
		return ""
	case got.Errno == 0:
		n.allowed++
	default:
		n.failed++
	}
	if twin == nil {
		return ""
	}
	// A denied call that would fail anyway, as with EISDIR, may give either error.
	if want := twin.make(c); got != want {
		return fmt.Sprintf("and unconfined %v; the model denies: %q", want, o.denial)
	}
	return ""
}
