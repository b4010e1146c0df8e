version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gochecknoglobals, gochecknoinits, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(WriteFile|Create|CreateTemp|OpenFile|OpenRoot|CopyFS|Mkdir.*|Remove.*|Rename|Link|Symlink|Truncate|Chmod|Chown|Lchown|Chtimes)$
          msg: change files with a files.Editor, which handles check mode, or use package scratch
        - pattern: ^(unix|syscall)\.(Open|Openat|Creat|Mk.*|Rmdir|Unlink.*|Rename.*|Link|Linkat|Symlink.*|.*[tT]runcate|.*[cC]hmod.*|.*[cC]hown.*|.*[uU]times.*|.*[sS]etxattr|.*[rR]emovexattr|Mount|Unmount|Sethostname|Kill|Reboot)$
          msg: a system call that changes the host belongs in a package under host/, behind the door of package change
        - pattern: ^exec\.Command(Context)?$
          msg: run a program with tool.Change or tool.Read
    misspell:
      ignore-rules: [proviion]
    staticcheck:
      # Messages that playbooks match on keep Ansible's capitals and full stops.
      checks: [all, -ST1005]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
        - name: indent-error-flow
        - name: unused-parameter
    depguard:
      rules:
        leaves:
          files: ["**/internal/value/**", "**/internal/diag/**", "!$test"]
          allow: [$gostd, github.com/slipway-project/slipway/internal/diag]
        language-neutral:
          files:
            - "**/internal/{check,yaml,pylib,python,jmespath,ui,jinja,inventory,wire,remote,agent,host,kube,lab,origin,engine,record,report,reclass,aws}/**"
            - "!**/internal/ansible/**"
            - "!$test"
          deny:
            - {pkg: github.com/slipway-project/slipway/internal/ansible, desc: every language shares this package}
            - {pkg: github.com/slipway-project/slipway/internal/salt, desc: every language shares this package}
            - {pkg: github.com/slipway-project/slipway/internal/cli, desc: commands sit on top}
        agent-side:
          files: ["**/internal/{wire,agent,host,kube}/**", "**/internal/ansible/{module,modules}/**", "**/internal/{salt/minion,steps/node,dispatch}/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-project/slipway/internal/remote, desc: the agent knows nothing of the controller}
            - {pkg: github.com/slipway-project/slipway/internal/inventory, desc: the agent knows nothing of the controller}
            - {pkg: github.com/slipway-project/slipway/internal/engine$, desc: the agent knows nothing of the controller}
            - {pkg: github.com/slipway-project/slipway/internal/jinja, desc: nothing is rendered on a host}
        aws-sdk:
          files: ["!**/internal/aws/sdk/**"]
          deny:
            - {pkg: github.com/aws, desc: "it is slow to compile, so reach it through an aws.Dialer"}
        aws-dialer:
          files: ["!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-project/slipway/internal/aws/sdk, desc: only the commands link the SDK}
        no-ssh-in-languages:
          files: ["**/internal/{ansible,salt,steps}/**", "!$test"]
          deny:
            - {pkg: golang.org/x/crypto/ssh, desc: reach hosts through the engine}
            - {pkg: github.com/slipway-project/slipway/internal/cli, desc: commands sit on top}
        engine-below-languages:
          files: ["**/internal/{engine,record,remote,wire}/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-project/slipway/internal/steps, desc: the engine knows no language}
        languages-apart:
          files: ["**/internal/{salt,steps}/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-project/slipway/internal/ansible, desc: move what both need to a shared package}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Only modules and states are kept from changing a host by themselves.
      - {linters: [forbidigo], path-except: internal/(ansible/modules|salt/minion)/}
      - {linters: [forbidigo], path: _test\.go}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
