# The targets that need GNU make, which reads this file in place of Makefile.
include Makefile

export CGO_ENABLED := 0

PREFIX ?= /usr/local
# Not every shell expands the ~ of PREFIX=~/.local, and none does between quotes.
override PREFIX := $(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ^~,$(HOME),^$(PREFIX)),$(PREFIX))
DIST := dist
FUZZTIME := 5m
TOOLS := $(CURDIR)/.tools
SYSTEMS := linux darwin openbsd
ARCHES := amd64 arm64
PYTHON_BUNDLE := plugins/examples/python/Landlock.xpc/Contents
# It runs on this machine, whatever the binaries are for, and dates its work by the commit.
PACKAGE = SOURCE_DATE_EPOCH=$${SOURCE_DATE_EPOCH:-$$(git log -1 --format=%ct 2>/dev/null || date +%s)} \
	GOOS= GOARCH= go run -trimpath ./controller/internal/dist

.PHONY: install dist test-doubles test-race test-race-broker test-guards test-kernels test-transparency test-transparency-quick fuzz bench bench-micro lint cross generate clean

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/sandwitness* "$(DESTDIR)$(PREFIX)/bin"
	$(PACKAGE) share "$(DESTDIR)$(PREFIX)"

dist:
	$(PACKAGE) archives "$(DIST)" $(foreach os,$(SYSTEMS),$(addprefix $(os)/,$(ARCHES)))

# The code and tests of macOS and OpenBSD, on Linux. ".ci/doubles -h" tells how to choose.
test-doubles:
	.ci/doubles

# The race detector needs cgo. It watches the tests' own processes: the binaries are
# the usual ones, as its runtime makes calls of its own, which a policy would refuse.
test-race: build $(if $(filter Linux,$(shell uname -s)),test-race-broker)
	SANDWITNESS_TEST_BIN=$(CURDIR)/bin CGO_ENABLED=1 go test -race -count=1 ./...

# The broker is outside the sandbox, so it can be watched. TESTFLAGS=-short is quicker.
test-race-broker: build
	.ci/race-broker $(TESTFLAGS)

fuzz:
	for package in $$(git grep -l '^func Fuzz' -- '*_test.go' | xargs -n 1 dirname | uniq); do \
		for target in $$(go test -list '^Fuzz' ./$$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./$$package || exit; \
		done; \
	done

test-guards: build
	SANDWITNESS_TEST_BIN=$(CURDIR)/bin go test -trimpath -count=1 ./runners/internal/linux/guards -run Race -tries 100000

# ".ci/kernels -h" tells how to choose among guests and tests.
test-kernels:
	.ci/kernels

# RUN chooses among the suites, as in RUN=Python/test_socket or RUN=Go/net.
test-transparency: build
	SANDWITNESS_TEST_BIN=$(CURDIR)/bin go test -count=1 -timeout 0 -v ./runners/internal/linux/transparency -suites -run '$(value RUN)'

test-transparency-quick: RUN := (Python|Go)/^(test_(os|posix|shutil|tempfile|fcntl|pty|mmap)|os|syscall|path_filepath)$$
test-transparency-quick: test-transparency

# Prints the tables of docs/performance.md, on Linux. BENCHFLAGS=-h lists the options.
bench: build
	go run -trimpath ./internal/bench $(BENCHFLAGS)

# Go's benchmarks of single parts, such as compiling a profile or relaying for a host list.
bench-micro: build
	SANDWITNESS_TEST_BIN=$(CURDIR)/bin go test -p 1 -timeout 0 -run '^$$' -bench . -benchtime 5s ./controller/... ./runners/...
	go test -p 1 -timeout 0 -run '^$$' -bench . ./internal/... ./plugins/... ./signing/... ./specimens/...

lint: $(TOOLS)/golangci-lint $(TOOLS)/buf $(TOOLS)/actionlint
	for os in $(SYSTEMS); do GOOS=$$os $(TOOLS)/golangci-lint run ./... || exit; done
	$(TOOLS)/buf lint
	for image in controller/internal/released/testdata/*/protocol.binpb; do $(TOOLS)/buf breaking --against $$image || exit; done
	$(TOOLS)/actionlint
	cd plugins/examples/bubblewrap && $(TOOLS)/golangci-lint run ./...
	pyflakes3 $(PYTHON_BUNDLE)/MacOS/runner $(PYTHON_BUNDLE)/Resources/worker.py

# Type-checks and links everything, tests too, for each system that is supported.
# With -trimpath, it shares what it compiles with dist.
cross:
	for os in $(SYSTEMS); do for arch in $(ARCHES); do \
		echo "$$os/$$arch"; export GOOS=$$os GOARCH=$$arch; \
		go vet -trimpath ./... || exit; \
	done; done

generate: $(TOOLS)/buf
	$(TOOLS)/buf generate --template proto/buf.gen.yaml
	$(TOOLS)/buf build --as-file-descriptor-set --exclude-source-info -o $(PYTHON_BUNDLE)/Resources/runner.binpb
	go generate ./internal/probe

# Each tool has a module of its own, so that their dependencies never meet.
$(TOOLS)/%: .ci/tools/%/go.mod
	cd $(<D) && GOBIN=$(TOOLS) go install tool
	touch $@

clean:
	rm -rf bin dist
