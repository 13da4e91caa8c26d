#!/bin/sh
# Prints the path of a Python of this version, such as 3.10. Where there is none, it gets one from conda-forge.
version=$1
fetched=$(dirname "$0")/../.stacks/python$version
for python in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python "$fetched/bin/python"; do
  "$python" -c 'import sys; print(sys.executable)' 2>/dev/null && exit
done
micromamba create -q -y -p "$fetched" -c conda-forge "python=$version" >&2 && realpath "$fetched/bin/python"
