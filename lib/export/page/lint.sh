#!/bin/sh
# Checks the page's script and styles. Needs Node.js 20 or later.
set -eu
cd "$(dirname "$0")"
npm ci --no-audit --no-fund --loglevel=error
npm run --silent lint
