"""What holds in a project of any language, and for scripts in those that have no file here."""

from automaton.languages.protocol import Language


class Common(Language):
    name = "any"
    suffixes = ".sh .php"
    tests = "tests/ test/ spec/ *.test.* *.spec.* *.bats *.feature *Test.php *_test.sh test_*.sh"
    snapshots = "*.snap *.snapshot *.golden *.approved.* *.verified.*"
    benchmarks = "benches/"
    self_loading = ".env .envrc"
    configuration = """
        justfile Justfile Taskfile.y*ml .github/ .gitlab-ci.yml .ci/ .circleci/ .travis.yml
        Jenkinsfile azure-pipelines.yml .ignore
    """
    manifests = "*.lock *-lock.* .tool-version*"
    environments = ".git/"
    variables = r"""
        LANG LC_\w+ TZ USER LOGNAME CUDA_HOME (CUDA|HIP|ROCR)_VISIBLE_DEVICES
        (OMP|MKL|OPENBLAS)_NUM_THREADS SSL_CERT_(FILE|DIR) \w+_CA_BUNDLE
    """
    online_variables = "(?i:(https?|all|no)_proxy)"
    homes = {"ASDF_DATA_DIR": ".asdf", "MISE_DATA_DIR": ".local/share/mise"}
    wrappers = {
        "! { if then else elif do while until exec command nohup setsid nice chrt taskset": "",
        "ionice stdbuf setarch valgrind export": "",
        "env": "-u --unset",
        "time": "-f -o --format --output",
        "timeout": "-s -k --signal --kill-after",
        "xargs": "-I -a -d",
        "xvfb-run": "-s -e -f",
        "perf strace": "-e -o -x",
    }
    interpreters = {
        "sh bash dash zsh ksh source .": "-o -eo -euo",
        "perl php lua luajit Rscript julia pwsh": "-I",
    }
    test_runners = "bats prove"
    tells = (r"\bAUTOMATON_WITNESS\b",)
