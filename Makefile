# What any make can run, OpenBSD's included. The other targets are in GNUmakefile.

BIN = bin
QUICK = -skip "$$(.ci/long-tests)"
TESTED = $(QUICK) ./...
LONG = all
GO_TEST = SANDWITNESS_TEST_BIN="$$(pwd -P)/bin" CGO_ENABLED=0 go test -trimpath -count=1
# On a Mac, IDENTITY names a certificate. Without one the signature is ad hoc.
SIGN = codesign --force --options runtime --sign "$${IDENTITY:--}"
# On Linux, the commands that hand over to a program start at internal/startup's entry points.
ENTRY = -ldflags=./controller/cmd/...=-E=sandwitness_entry -ldflags=./runners/cmd/sandwitness-exec=-E=sandwitness_twin_entry

.PHONY: build demo test test-long

build:
	CGO_ENABLED=0 go build -trimpath $$([ "$$(go env GOOS)" != linux ] || echo $(ENTRY)) -o "$(BIN)/" ./controller/cmd/... ./runners/cmd/...
	@if [ "$$(uname -s)" = Darwin ]; then \
		$(SIGN) "$(BIN)/sandwitness-runner-standard" "$(BIN)/sandwitness-runner-pledge" && \
		$(SIGN) --entitlements runners/cmd/sandwitness-runner-debuggable/entitlements.plist "$(BIN)/sandwitness-runner-debuggable"; \
	fi

# OpenBSD enforces a pledge, and no profile.
demo: build
	bin/sandwitness run --format text specimens/examples/$$([ "$$(uname -s)" = OpenBSD ] && echo pledge || echo workspace).yaml

test: build
	$(GO_TEST) $(TESTED)

# The tests that "make test" skips. LONG=kernel leaves out those that only ask the model.
test-long: build
	pattern=$$(.ci/long-tests $(LONG)) && $(GO_TEST) -timeout 30m -run "$$pattern" ./...
