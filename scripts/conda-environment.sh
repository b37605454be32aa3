# shellcheck shell=sh
# Usage: install_environment FOLDER MODULES TITLE CONSEQUENCE PACKAGE...
# Installs conda-forge's packages into that folder of the cache, unless the modules import there.
install_environment() {
    prefix=${MSLEAKS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/msleaks-bpf}/$1
    modules=$2 title=$3 consequence=$4
    shift 4

    # An interrupted installation leaves the folder behind, so its presence proves nothing.
    if "$prefix/bin/python" -c "import $modules" 2>/dev/null; then
        return 0
    fi
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is not installed, so $consequence." >&2
        echo "To run them, install micromamba and then run $0." >&2
        return 0
    fi

    echo "Installing $title into $prefix" >&2
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}
