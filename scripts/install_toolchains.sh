#!/bin/sh
# Installs what the long tests of Java, Go and Rust need, on Debian, as root, with micromamba and
# rustc on PATH. Put FOLDER/bin first on PATH afterwards. Usage: install_toolchains.sh FOLDER
set -eu
mkdir -p "${1:?Name a folder outside /tmp, which the sandbox hides.}/bin"
folder=$(cd "$1" && pwd)

apt-get install -y -qq --no-install-recommends default-jdk-headless junit4 maven \
    libmaven-compiler-plugin-java libmaven-resources-plugin-java libsurefire-java >/dev/null

# Debian's Go is too old for `go fix`. Only the LLVM of rustc's own release reads its coverage.
llvm=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
micromamba create -q -y -p "$folder/conda" -c conda-forge \
    go-nocgo=1.26 golangci-lint=2 "llvm-tools=$llvm"

# The packages also bring programs, such as node, that must not hide the machine's.
for program in go gofmt golangci-lint llvm-cov llvm-profdata; do
    ln -sf "$folder/conda/bin/$program" "$folder/bin/$program"
done
