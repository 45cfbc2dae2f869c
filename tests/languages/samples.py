"""One small library in each compiled language. Its tests run `sign`, but never with a negative."""

from typing import NamedTuple

import pytest

from tests.support import Project, require


class Sample(NamedTuple):
    program: str
    source: str
    files: dict[str, str]

    def project(self, folder):
        require(self.program)
        return Project(folder / "project", self.files)


GO = Sample(
    "go",
    "sign/sign.go",
    {
        "go.mod": "module example.com/demo\n\ngo 1.19\n",
        "sign/sign.go": """package sign

const Limit = 9

func Sign(x int) int {
	if x < 0 {
		return 0 - 1
	}
	return 1 + 0
}
""",
        "all_test.go": """package demo

import (
	"example.com/demo/sign"
	"testing"
)

func TestPositive(t *testing.T) {
	if sign.Sign(1) != 1 {
		t.Fail()
	}
}
""",
    },
)
RUST = Sample(
    "cargo",
    "src/lib.rs",
    {
        "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "target\nCargo.lock\n",
        "src/lib.rs": """//! Signs.

pub const LIMIT: i32 = 9;

pub fn sign(x: i32) -> i32 {
    if x < 0 {
        return 0 - 1;
    }
    1 + 0
}
""",
        "tests/all.rs": "#[test]\nfn positive() {\n    assert_eq!(demo::sign(1), 1)\n}\n",
    },
)
C = Sample(
    "cmake",
    "sign.c",
    {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(demo C)
set(CMAKE_BUILD_TYPE Release)
enable_testing()
add_executable(check test_sign.c sign.c)
add_test(NAME positive COMMAND check)
""",
        "sign.c": """/* Signs. */

const int limit = 9;

int sign(int x) {
    if (x < 0) {
        return 0 - 1;
    }
    return 1 + 0;
}
""",
        "test_sign.c": "int sign(int);\nint main(void) { return sign(1) != 1; }\n",
    },
)
ALL = [
    pytest.param(GO, id="go", marks=pytest.mark.long),
    pytest.param(RUST, id="rust", marks=pytest.mark.long),
    pytest.param(C, id="c", marks=pytest.mark.long),
]
