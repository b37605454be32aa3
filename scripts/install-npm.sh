#!/bin/sh
# Usage: scripts/install-npm.sh FOLDER
# Installs the packages of that folder's lock file, unless that has been done.
set -eu
cd "$1"
stamp=node_modules/.installed

[ -z "$(find "$stamp" -newer package-lock.json 2>/dev/null)" ] || exit 0
if ! command -v npm >/dev/null || ! node -e 'process.exit(+(parseInt(process.versions.node) < 18))'
then
    echo "The HTML page is built with Node.js 18 or later and npm. Run \`make deps\`, or put" \
        "them on PATH." >&2
    exit 1
fi
if ! npm ci --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel error >/dev/null; then
    echo "npm could not install $1/package-lock.json. The first build needs an npm registry;" \
        "\`npm config set registry URL\` chooses a mirror." >&2
    exit 1
fi
touch "$stamp"
