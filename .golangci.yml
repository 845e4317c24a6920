version: "2"
run:
  build-tags: [e2e, karpenter, bench]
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
        engine:
          list-mode: lax
          files: ["${base-path}/ops/*.go", "${base-path}/ops/journal/**", "${base-path}/ops/mirror/**", "${base-path}/ops/option/**", "${base-path}/ops/statefile/**", "!$test"]
          deny:
            - {pkg: github.com/fleettui/fleettui/ops/jobs, desc: "the engine knows no job, step or pool"}
            - {pkg: github.com/fleettui/fleettui/ops/steps, desc: "the engine knows no job, step or pool"}
            - {pkg: github.com/fleettui/fleettui/ops/nodepool, desc: "the engine knows no job, step or pool"}
            - {pkg: github.com/fleettui/fleettui/ops/present, desc: "the engine knows no job, step or pool"}
            - {pkg: github.com/fleettui/fleettui/ops/describe, desc: "the engine knows no job, step or pool"}
        shared:
          list-mode: lax
          files: ["${base-path}/ops/nodepool/**", "${base-path}/ops/present/**", "${base-path}/ops/describe/**", "!$test"]
          deny:
            - {pkg: github.com/fleettui/fleettui/ops/jobs, desc: "these serve every job and step"}
            - {pkg: github.com/fleettui/fleettui/ops/steps, desc: "these serve every job and step"}
        steps:
          list-mode: lax
          files: ["${base-path}/ops/steps/**", "!$test"]
          deny:
            - {pkg: github.com/fleettui/fleettui/ops/jobs, desc: "jobs are made of steps"}
        gate:
          list-mode: lax
          files: ["${base-path}/gate/**", "!$test"]
          allow: [github.com/fleettui/fleettui/model$, github.com/fleettui/fleettui/model/join]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: "the gate reads no cache, and imports only values and the join"}
        azure:
          list-mode: lax
          files: ["${base-path}/azure/**", "!$test"]
          allow: [github.com/fleettui/fleettui/model, github.com/fleettui/fleettui/gate, github.com/fleettui/fleettui/azure]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: "azure imports only model and gate"}
        kube:
          list-mode: lax
          files: ["${base-path}/kube/**", "!$test"]
          allow: [github.com/fleettui/fleettui/model, github.com/fleettui/fleettui/gate, github.com/fleettui/fleettui/kube]
          deny:
            - {pkg: github.com/fleettui/fleettui, desc: "kube imports only model and gate"}
        views:
          list-mode: lax
          files: ["${base-path}/ui/*/*.go", "!${base-path}/ui/actions/**", "!${base-path}/ui/header/**", "!$test"]
          deny:
            - {pkg: github.com/fleettui/fleettui/ui$, desc: "only the root routes"}
            - {pkg: github.com/fleettui/fleettui/ui/views, desc: "only the root, its header and the actions list the views"}
            - {pkg: github.com/fleettui/fleettui/ui/actions, desc: "views know actions by their names"}
            - {pkg: github.com/fleettui/fleettui/ops/jobs, desc: "views know jobs by their Definitions"}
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
