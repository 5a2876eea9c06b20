export CGO_ENABLED := 0

TOOLS := $(CURDIR)/.tools

.PHONY: build demo test bench lint generate clean

build:
	go build -trimpath -o bin/ ./controller/cmd/... ./runners/cmd/...

demo: build
	bin/sandwitness run --format text specimens/examples/workspace.yaml

test: build
	SANDWITNESS_TEST_BIN=$(CURDIR)/bin go test -count=1 ./...

bench: build
	SANDWITNESS_TEST_BIN=$(CURDIR)/bin go test -p 1 -run '^$$' -bench . ./...

lint: $(TOOLS)/golangci-lint $(TOOLS)/buf
	$(TOOLS)/golangci-lint run ./...
	$(TOOLS)/buf lint

generate: $(TOOLS)/buf
	$(TOOLS)/buf generate --template proto/buf.gen.yaml

# Each tool has a module of its own, so that their dependencies never meet.
$(TOOLS)/%: .ci/tools/%/go.mod
	cd $(<D) && GOBIN=$(TOOLS) go install tool
	touch $@

clean:
	rm -rf bin dist
