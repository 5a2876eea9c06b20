# A day's work. Each job is a function, and prints "works: ROW" or "fails: ROW".
job() {
	(set -e; "$2") 2>&1 </dev/null
	if [ $? = 0 ]; then echo "works: $1"; else echo "fails: $1"; fi
}
enter() { mkdir -p "jobs/$1" && cd "jobs/$1"; }

in_project() {
	job 'Commit, leaving out what a global ignore file names' commit
	job 'Read `.env.example`' read_example
	job '`git clone` from a local server' clone
	job '`git init` and commit' init
	job 'Make a venv, `pip install` and test' python_venv
	job '`npm install` and test' npm_install
	job 'Fetch a module, `go build` and `go test`' go_test
	job 'Build and run C with `make`' c_make
	job '`cargo test`' cargo_test
	job 'Compile and run Java' java_run
	job 'Start a dev server and fetch a page' dev_server
	job 'Use pseudo-terminals, with `script` and tmux' terminals
	job "Use Python's multiprocessing, with its locks, memory and sockets" processes
	job 'See a child in `ps` and `/proc`' see_child
	job 'List the network interfaces' interfaces
}
in_subfolder() { job 'Commit from a subfolder' commit_below; }
in_worktree() { job 'Commit from a linked worktree' commit; }

commit() {
	echo text >new.txt
	echo junk >new.swp
	git add -A
	git commit -qm New
	test "$(git show --format= --name-status)" = "$(printf 'A\tnew.txt')"
}

commit_below() {
	echo two >>notes
	git commit -qam Below
	test "$(git show --format= --name-status)" = "$(printf 'M\tlib/notes')"
}

read_example() { test "$(cat .env.example)" = KEY=; }

clone() {
	git clone -q "$SERVER/git/library.git" jobs/library
	test "$(cat jobs/library/lib/notes)" = one
}

init() {
	enter fresh
	git init -q
	git commit -q --allow-empty -m Empty
	test "$(git rev-list --count HEAD)" = 1
}

python_venv() {
	enter python
	python3 -m venv venv
	venv/bin/pip install -q --retries 0 --disable-pip-version-check --index-url "$SERVER/pip/" answer
	cat >test_answer.py <<-END
		import answer, unittest
		class Test(unittest.TestCase):
		    def test(self): self.assertEqual(answer.value, 42)
	END
	venv/bin/python -m unittest -q test_answer
}

npm_install() {
	enter node
	echo '{"scripts": {"test": "node --test answer.test.js"}}' >package.json
	echo 'require("node:assert").equal(require("answer"), 42)' >answer.test.js
	npm install --no-audit --no-fund --no-update-notifier --fetch-retries 0 answer
	npm test --no-update-notifier
}

go_test() {
	enter go
	export GOPROXY="$SERVER/go" GONOSUMDB=example.org
	printf 'module day\ngo 1.22\nrequire example.org/answer v1.0.0\n' >go.mod
	printf 'package main\nimport "example.org/answer"\nfunc main() { println(answer.Value) }\n' >main.go
	printf 'package main\nimport "testing"\nfunc TestMain(*testing.M) { main() }\n' >main_test.go
	go build -mod=mod
	test "$(./day 2>&1)" = 42
	go test -vet=off
}

c_make() {
	enter c
	printf '#include <stdio.h>\nint main(void) { puts("42"); }\n' >answer.c
	make -s answer
	test "$(./answer)" = 42
}

cargo_test() {
	enter rust
	mkdir src
	printf '[package]\nname = "day"\nversion = "1.0.0"\n' >Cargo.toml
	echo '#[test] fn answer() { assert_eq!(6 * 7, 42) }' >src/lib.rs
	cargo test -q --lib
}

java_run() {
	enter java
	cat >Day.java <<-END
		class Day {
		    public static void main(String[] args) throws Exception {
		        java.io.File.createTempFile("day", null).delete();
		        System.out.println(java.security.MessageDigest.getInstance("SHA-256").getDigestLength());
		    }
		}
	END
	javac Day.java
	test "$(java Day)" = 32
}

dev_server() {
	enter server
	cat >server.js <<-'END'
		const server = require("http").createServer((_, page) => page.end("page")).listen(0, () =>
		  require("child_process").exec(`curl -sS --noproxy '*' http://127.0.0.1:${server.address().port}/`, (error, text) => {
		    console.log(error || text)
		    process.exit()
		  }))
	END
	test "$(node server.js)" = page
}

terminals() {
	enter terminals
	script -qec 'test -t 0' /dev/null
	timeout 60 tmux new-session -d 'test -t 0 && touch seen; tmux wait-for -S ended' \; wait-for ended
	test -f seen
}

processes() {
	enter processes
	cat >pool.py <<-END
		import multiprocessing, multiprocessing.shared_memory
		if __name__ == "__main__":
		    with multiprocessing.get_context("forkserver").Pool(2) as pool:
		        assert pool.map(abs, [-1, -2]) == [1, 2]
		    multiprocessing.shared_memory.SharedMemory(create=True, size=8).unlink()
	END
	python3 pool.py
}

see_child() {
	sleep 60 &
	trap 'kill $!' EXIT
	grep -q ^PPid /proc/$!/status
	test "$(ps -o pid= -p $!)" -eq $!
}

interfaces() { test "$(node -p 'os.networkInterfaces().lo[0].address')" = 127.0.0.1; }

