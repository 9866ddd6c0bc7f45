version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, nolintlint, revive, rowserrcheck, sqlclosecheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
