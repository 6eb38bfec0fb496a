#!/bin/sh
// 2>/dev/null; exec node -- "$0" "$@"
// To sh, the line above starts Node. Without `--`, Node takes a later `--env-file` as its own and
// obeys the NODE_OPTIONS in that file. `env -S` would do as much, but busybox lacks it.
require("./start.js");
