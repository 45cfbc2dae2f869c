#!/bin/sh
# Tests what can be tested of Windows on Linux: whole ticks under wine, install.ps1 under
# PowerShell, and the GitHub workflow under actionlint. Arguments go to pytest.
#
# It needs Debian, micromamba, and:
#   apt-get install wine wine64 gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev make xz-utils
# The tools are fetched and built once, in $AUTOMATON_PLATFORM_TOOLS.
set -eu
cd "$(dirname "$0")/.."
tools=${AUTOMATON_PLATFORM_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/automaton-platform-tools}

fetch() {
    folder=$tools/$1
    shift
    [ ! -f "$folder/conda-meta/history" ] || return 0
    rm -rf "$folder"
    micromamba create --yes --quiet --override-channels -c conda-forge --prefix "$folder" "$@"
}

# git's own Windows port, from Debian's source. It lies beside sh as in Git for Windows.
build_git() (
    rm -rf "$tools/source"
    mkdir -p "$tools/source/lists/partial" "$tools/source/parts"
    cd "$tools/source"
    sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >parts/git.sources
    set -- -qq -o "Dir::Etc::SourceParts=$PWD/parts" -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD"
    apt-get "$@" update
    apt-get "$@" source --download-only git
    tar -xf git_*.orig.tar.xz --strip-components=1
    # On Windows the names of headers are of any case.
    sed -i -E 's/^#include <.*>/\L&/' wrapper.c compat/win32/trace2_win32_process_info.c
    cross=x86_64-w64-mingw32
    make -s -j2 git.exe uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 \
        CC=$cross-gcc AR=$cross-ar RC="$cross-windres -O coff" CFLAGS='-O0 -w' LDFLAGS=-static \
        NO_CURL=1 NO_OPENSSL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 \
        NEEDS_LIBICONV= HAVE_LIBCHARSET_H= USE_LIBPCRE= USE_NED_ALLOCATOR=
    install -D git.exe "$tools/git/Library/mingw64/bin/git.exe"
)

mkdir -p "$tools"
sh scripts/test.sh --version
fetch linux powershell actionlint
# From 3.12 on, Python calls CopyFile2, which wine 8 lacks.
fetch python --platform win-64 python=3.11
fetch git --platform win-64 m2-bash
[ -f "$tools/git/Library/mingw64/bin/git.exe" ] || build_git
windows='--python-platform x86_64-pc-windows-msvc --python-version 3.11'
# shellcheck disable=SC2086 # windows holds several options
echo hatchling | .venv/bin/uv pip compile --quiet $windows pyproject.toml - >"$tools/wanted.txt"
# shellcheck disable=SC2086
.venv/bin/uv pip install --quiet $windows --target "$tools/python/Lib/site-packages" -r "$tools/wanted.txt"
# The installer under wine takes its packages from here.
python3 -m pip download --quiet --no-deps --platform win_amd64 --python-version 3.11 \
    --dest "$tools/wheels" -r "$tools/wanted.txt"
[ -d "$tools/prefix" ] || WINEPREFIX=$tools/prefix WINEDEBUG=-all wine winecfg -v win10

PATH=$PATH:$tools/linux/bin PLATFORM_TOOLS=$tools exec .venv/bin/python -m pytest --slow tests/platforms "$@"
