version: "2"

run:
  build-tags: [bench]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
  settings:
    depguard:
      rules:
        nouns-import-nothing-of-ours:
          files: ["**/core/experiment/**", "!$test"]
          deny:
            - pkg: github.com/huddle/huddle
              desc: core/experiment holds the nouns that everything else imports
        core-knows-no-plugin:
          files: ["**/core/**", "**/forumd/**", "**/hcl/**", "!$test"]
          deny:
            - pkg: github.com/huddle/huddle/plugins/benchmark
              desc: benchmarks run out of process
            - pkg: github.com/huddle/huddle/plugins/topology
              desc: topologies run out of process
            - pkg: github.com/huddle/huddle/tasks
              desc: what knows about a task is wired in by cmd/huddle
        plugins-import-only-the-sdk:
          files: ["**/plugins/benchmark/**", "**/plugins/topology/**"]
          list-mode: lax
          allow:
            - github.com/huddle/huddle/plugins/sdk
            - github.com/huddle/huddle/plugins/benchmark
            - github.com/huddle/huddle/plugins/topology
          deny:
            - pkg: github.com/huddle/huddle
              desc: a built-in plugin gets nothing that a lab's own does not
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
