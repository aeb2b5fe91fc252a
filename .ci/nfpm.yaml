name: cldoctor
arch: ${ARCH}
version: ${VERSION}
section: utils
maintainer: The cldoctor authors
license: MIT
description: Finds out why OpenCL does not work, and what to type to fix it
overrides:
  deb:
    depends: [libc6 (>= 2.17)]
  rpm:
    depends: [glibc >= 2.17]
contents:
  - {src: cldoctor, dst: /usr/bin/cldoctor}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: completions/cldoctor.bash, dst: /usr/share/bash-completion/completions/cldoctor}
  - {src: completions/cldoctor.fish, dst: /usr/share/fish/vendor_completions.d/cldoctor.fish}
  - {src: completions/cldoctor.zsh, dst: /usr/share/zsh/vendor-completions/_cldoctor, packager: deb}
  - {src: completions/cldoctor.zsh, dst: /usr/share/zsh/site-functions/_cldoctor, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/cldoctor/copyright}
  - {src: "*.md", dst: /usr/share/doc/cldoctor/}
  - {src: docs/*, dst: /usr/share/doc/cldoctor/docs/}
