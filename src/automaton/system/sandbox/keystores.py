"""The places where keys, logins and doors to other processes are kept."""

import os
from collections.abc import Iterable
from pathlib import Path

from automaton import paths
from automaton.system.git.project import Project

_IN_HOME = """
    .ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .npmrc .pgpass .my.cnf
    .password-store .vault-token .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .gradle/gradle.properties .terraform.d .1password .Xauthority
    .config/gh .config/glab-cli .config/gcloud .config/git/credentials .config/op .config/rclone
    .config/sops .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings
    .mozilla .thunderbird .config/google-chrome .config/chromium .config/BraveSoftware
    .bash_history .zsh_history .python_history .psql_history .local/share/fish/fish_history
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish .env
    Library/Keychains Library/Cookies
"""
_IN_SYSTEM = """
    /run/user /run/dbus /run/docker.sock /run/podman /run/containerd /run/systemd/private
    /run/secrets /run/credentials /etc/shadow /etc/gshadow /etc/ssl/private
"""
_MOVED_BY = """
    GNUPGHOME DOCKER_CONFIG KUBECONFIG GH_CONFIG_DIR AWS_SHARED_CREDENTIALS_FILE SSH_AUTH_SOCK
    GOOGLE_APPLICATION_CREDENTIALS
"""
_ACCEPTS_CONNECTIONS = b"00010000"


def key_stores(in_home: Iterable[str] = (), moved_by: Iterable[str] = ()) -> list[Path]:
    """The usual ones, more that are `in_home`, and those to which these variables point."""
    moved = filter(None, map(os.environ.get, (*_MOVED_BY.split(), *moved_by)))
    names = (*_IN_HOME.split(), *_IN_SYSTEM.split(), *in_home, *moved)
    real = (Path(os.path.realpath(Path.home() / name)) for name in names)
    # People link a history file to /dev/null.
    return [place for place in real if not place.is_relative_to("/dev")]


def private_places(project: Project) -> list[Path]:
    """Automaton's own records and workspaces, and what of the user's work is in no commit."""
    own = [paths.config_dir(), paths.state_dir(), paths.cache_dir(), paths.installation() / "loops"]
    # It has the stash, the other branches, and remotes' addresses, which can hold a token.
    git_dirs = [project.git_dir, *(path for path in project.git_dir.parents if path.name == ".git")]
    checkouts = [path for path in project.worktrees() if not Path.home().is_relative_to(path)]
    others = [path for path in checkouts if path != project.root]
    # `.env` is also a name for a virtual environment.
    settings = (path for root in project.worktrees() for path in root.glob(".env*"))
    return [*own, project.root / ".automaton", *git_dirs, *others, *filter(Path.is_file, settings)]


def listening_sockets() -> list[Path]:
    """The sockets in the file system on which some program of this Linux machine listens."""
    rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    names = {row[7] for row in rows if len(row) == 8 and row[3] == _ACCEPTS_CONNECTIONS}
    real = (os.fsdecode(os.path.realpath(name)) for name in names if name.startswith(b"/"))
    return sorted(map(Path, real))
