version: "2"
run:
  build-tags: [e2e, bench]
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # A failed write to the terminal or to an HTTP peer has nobody left to tell.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        model:
          list-mode: lax
          files: ["${base-path}/model/**", "!$test"]
          allow: [github.com/fleettui/fleettui/model]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: model imports nothing of ours}
            - {pkg: github.com/Azure, desc: model holds no SDK types}
            - {pkg: k8s.io/api/, desc: model holds no Kubernetes API types}
            - {pkg: k8s.io/client-go, desc: model does no I/O}
            - {pkg: net/http, desc: model does no I/O}
        themes:
          list-mode: lax
          files: ["${base-path}/themes/**", "!$test"]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: themes imports nothing of ours}
        ops:
          list-mode: lax
          files: ["${base-path}/ops/**", "!$test"]
          allow: [github.com/fleettui/fleettui/model, github.com/fleettui/fleettui/gate, github.com/fleettui/fleettui/ops]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: ops imports only model and gate}
            - {pkg: github.com/Azure, desc: ops reaches Azure through its interfaces}
            - {pkg: k8s.io/client-go, desc: ops reaches clusters through its interfaces}
        adapters:
          list-mode: lax
          files: ["${base-path}/azure/**", "${base-path}/kube/**", "${base-path}/gate/**", "!$test"]
          allow: [github.com/fleettui/fleettui/model, github.com/fleettui/fleettui/gate]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: azure and kube import only model and gate}
        ui:
          list-mode: lax
          files: ["${base-path}/ui/**", "!$test"]
          allow:
            - github.com/fleettui/fleettui/model
            - github.com/fleettui/fleettui/ops
            - github.com/fleettui/fleettui/themes
            - github.com/fleettui/fleettui/ui
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: "ui imports only model, ops and themes"}
        sim:
          list-mode: lax
          files: ["${base-path}/internal/sim/**", "!$test"]
          deny:
            - {pkg: github.com/fleettui/fleettui/azure, desc: the simulator is written apart from our client}
            - {pkg: github.com/fleettui/fleettui/kube, desc: the simulator is written apart from our client}
            - {pkg: github.com/fleettui/fleettui/model, desc: the simulator is written apart from our client}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
