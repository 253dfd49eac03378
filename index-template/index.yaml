# Marks this repository as a handoff index. A tool that does not know this version must not write here.
format_version: 1
