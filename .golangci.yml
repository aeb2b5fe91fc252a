version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert]
  settings:
    errcheck:
      exclude-functions: [(*os.File).Close, golang.org/x/sys/unix.Close]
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
        report:
          files: ["**/report/**"]
          deny: [{pkg: cldoctor/vendors}, {pkg: cldoctor/cmd}]
