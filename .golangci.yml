version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, lll, misspell, nilerr, revive, unconvert]
  settings:
    errcheck:
      exclude-functions: [(*os.File).Close, golang.org/x/sys/unix.Close]
    lll: {line-length: 124, tab-width: 2}
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: indent-error-flow
        - name: unused-parameter
    depguard: # imports point one way
      rules:
        probe:
          files: ["**/probe/**"]
          deny: [{pkg: cldoctor/checks}, {pkg: cldoctor/vendors}, {pkg: cldoctor/report}, {pkg: cldoctor/cmd}]
        checks:
          files: ["**/checks/**"]
          deny: [{pkg: cldoctor/vendors}, {pkg: cldoctor/report}, {pkg: cldoctor/cmd}]
        facts:
          files: ["**/checks/**", "**/vendors/**", "!$test", "!**/checktest/**"]
          deny: [{pkg: os, desc: "ask the Machine, so that a tree and a saved report can answer too"}]
        report:
          files: ["**/report/**"]
          deny: [{pkg: cldoctor/vendors}, {pkg: cldoctor/cmd}]
