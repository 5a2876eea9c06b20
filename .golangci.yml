version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling, modelled, labelled, signalled]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        leaves:
          files: ["**/proto/**", "**/signing/**", "!$test"]
          deny:
            - {pkg: github.com/sandwitness/sandwitness, desc: proto and signing import nothing of ours}
        policy:
          files: ["**/internal/policy/**", "!**/internal/policy/load/**", "**/internal/probe/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/sandwitness/sandwitness/internal/policy, github.com/sandwitness/sandwitness/internal/probe, github.com/sandwitness/sandwitness/internal/diag, github.com/sandwitness/sandwitness/internal/document, github.com/sandwitness/sandwitness/internal/spelling]
          deny:
            - {pkg: github.com/sandwitness/sandwitness, desc: the model imports nothing of ours}
            - {pkg: os, desc: the model makes no system calls; pass a resolver in}
            - {pkg: syscall, desc: the model makes no system calls}
            - {pkg: golang.org/x/sys, desc: the model makes no system calls}
        public:
          files: ["**/plugins/*.go", "**/plugins/internal/**", "**/specimens/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sandwitness/sandwitness/proto
            - github.com/sandwitness/sandwitness/plugins
            - github.com/sandwitness/sandwitness/specimens
            - github.com/sandwitness/sandwitness/internal/
          deny:
            - {pkg: github.com/sandwitness/sandwitness, desc: the SDK and specimens need only the protocol}
        backends:
          files:
            - "**/runners/internal/linux/**"
            - "**/runners/internal/seatbelt/**"
            - "**/runners/internal/openbsd/**"
            - "**/runners/internal/confine/**"
            - "**/runners/internal/launch/**"
            - "!$test"
          deny:
            - {pkg: github.com/sandwitness/sandwitness/plugins, desc: sandwitness-exec must link no gRPC}
            - {pkg: github.com/sandwitness/sandwitness/proto, desc: sandwitness-exec must link no gRPC}
            - {pkg: github.com/sandwitness/sandwitness/signing, desc: back ends need only the model}
        runners:
          files: ["**/runners/**", "!$test"]
          deny:
            - {pkg: github.com/sandwitness/sandwitness/controller, desc: runners know no controller}
            - {pkg: github.com/sandwitness/sandwitness/specimens, desc: a request is self-contained}
        controller:
          files: ["**/controller/**"]
          deny:
            - {pkg: github.com/sandwitness/sandwitness/runners, desc: a runner is known only by what it says of itself}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
