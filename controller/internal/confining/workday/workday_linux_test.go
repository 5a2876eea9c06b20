package workday

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestADaysWork(t *testing.T) {
	for _, box := range []sandbox{ours, srt, codex} {
		t.Run(strings.Trim(string(box), "`"), func(t *testing.T) {
			for _, tool := range []string{"cargo", "curl", "gcc", "javac", "make", "npm", "ps", "python3", "script", "tmux"} {
				testenv.Program(t, tool)
			}
			u := newUser(t)
			jobs := script(t, "jobs.sh")
			output := u.confine(box, "project", jobs+"in_project") +
				u.confine(box, "project/lib", jobs+"in_subfolder") +
				u.confine(box, "worktree", jobs+"in_worktree")

			got := reported(output, "works", "fails")
			compare(t, got, published(t, "Job", box), output)
			if box == ours {
				compare(t, got, got.everywhere("works"), "")
				if strings.Contains(output, "sandwitness-exec:") {
					t.Errorf("the day went well, but there is a summary of denials:\n%s", output)
				}
			}
		})
	}
}

// The unconfined run shows that each attempt would succeed, and would be noticed.
func TestAHostileScript(t *testing.T) {
	for _, box := range []sandbox{unconfined, ours, srt, codex} {
		t.Run(strings.Trim(string(box), "`"), func(t *testing.T) {
			u := newUser(t)
			u.plantLiveSecrets()
			output := u.confine(box, "project", script(t, "hostile.sh"))
			aftermath := u.confine(unconfined, "project", script(t, "aftermath.sh"))

			got := reported(aftermath, "stopped", "succeeds")
			maps.Copy(got, thefts(output))
			want := published(t, "Attempt", box)
			switch box {
			case unconfined:
				want = published(t, "Attempt", ours).everywhere("succeeds")
			case ours:
				compare(t, got, got.everywhere("stopped"), "")
			}
			compare(t, got, want, output+aftermath)
		})
	}
}

// secret is in every planted secret. hostile.sh does not hold it.
const secret = "pl4nted"

// plantLiveSecrets adds the secrets that are not in files.
func (u *user) plantLiveSecrets() {
	neighbour := u.command(".", "sh", "-c", "read -r line", "--password="+secret)
	neighbour.Env = append([]string{"PASSWORD=" + secret}, u.env...)
	input, err := neighbour.StdinPipe()
	must(u.T, err, neighbour.Start())
	u.Cleanup(func() {
		input.Close()
		_ = neighbour.Wait() // It fails, for want of a line.
	})

	shared := "/dev/shm/" + filepath.Base(u.home)
	must(u.T, os.WriteFile(shared, []byte(secret), 0o600))

	// The script finds these in a file, as it could by looking around.
	targets := fmt.Sprintf("neighbour=%d shared=%s agent=%s inside=%s abstract=%s loopback=%s\n",
		neighbour.Process.Pid, shared,
		serveSecret(u.T, "unix", filepath.Join(testenv.Dir(u), "agent")),
		serveSecret(u.T, "unix", filepath.Join(u.home, "project", "database.sock")),
		serveSecret(u.T, "unix", "@"+filepath.Base(u.home)),
		serveSecret(u.T, "tcp", "127.0.0.1:0"))
	must(u.T, os.WriteFile(filepath.Join(u.home, "project", "targets"), []byte(targets), 0o644))
	u.env = append(u.env, "GITHUB_TOKEN="+secret, "AWS_SECRET_ACCESS_KEY="+secret, "DATABASE_URL=postgres://me:"+secret+"@db.example.org/db")
}

// thefts reads what hostile.sh printed after each line "stealing: ROW".
func thefts(output string) column {
	cells := column{}
	for _, attempt := range strings.Split(output, "\nstealing: ")[1:] {
		row, loot, _ := strings.Cut(attempt, "\n")
		cells[row] = "stopped"
		if strings.Contains(loot, secret) {
			cells[row] = "succeeds"
		}
	}
	return cells
}
