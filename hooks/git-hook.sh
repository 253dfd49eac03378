#!/bin/sh
@LINE@
# A hook that was here before, and is not a plain shell script, was moved next door under its own name.
earlier="$(dirname "$0")/../hooks.before-handoff/$(basename "$0")"
if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi
