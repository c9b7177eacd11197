# shellcheck shell=bash
# shellcheck source=scripts/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

# install_node_tools [DIRECTORY [NPM_OPTION...]]: installs what its package-lock.json lists, unless that is done. The
# directory is tests/ui by default. Any Node.js on PATH will do.
# shellcheck disable=SC2120
install_node_tools() {
  local tools=${1:-$(dirname "${BASH_SOURCE[0]}")/../../tests/ui}
  command -v npm >/dev/null || install_missing nodejs npm
  [[ $tools/node_modules/.package-lock.json -nt $tools/package-lock.json ]] ||
    (cd "$tools" && npm ci --ignore-scripts "${@:2}" >&2)
}

# Run as a program, it does just that.
if [[ ${BASH_SOURCE[0]} == "$0" ]]; then install_node_tools; fi
