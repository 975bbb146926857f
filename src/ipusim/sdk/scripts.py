"""The SDK's shell scripts: `enable.sh`, and those that start this very ipusim from any environment."""

import os
import shlex
import site
import sys
from pathlib import Path

from ipusim.sdk import fingerprint
from ipusim.sdk.tree import SOURCES, File, Tree

_PACKAGE = SOURCES.parent.absolute()
_LAUNCHER = """\
#!/bin/sh
# Written by `ipusim sdk`.
if [ ! -x {python} ] || [ ! -f {package} ]; then
  printf '%s\\n' {gone} >&2
  exit 127
fi
unset PYTHONHOME PYTHONPATH PYTHONPLATLIBDIR PYTHONINSPECT
{exports}exec {python} -P -m {command} "$@"
"""
_ENABLE = """\
# Written by `ipusim sdk`. Source this file in sh, bash or zsh.
_ipusim_root={root}

# Sets _ipusim_rest to the list in the variable named $1, less the folder $2.
_ipusim_without() {{
  eval "_ipusim_rest=:\\${{$1:-}}:"
  while [ "${{_ipusim_rest#*":$2:"}}" != "$_ipusim_rest" ]; do
    _ipusim_rest=${{_ipusim_rest%%":$2:"*}}:${{_ipusim_rest#*":$2:"}}
  done
  _ipusim_rest=${{_ipusim_rest#:}}
  _ipusim_rest=${{_ipusim_rest%:}}
}}
_ipusim_first() {{
  _ipusim_without "$1" "$2"
  export "$1=$2${{_ipusim_rest:+:$_ipusim_rest}}"
}}
_ipusim_last() {{
  _ipusim_without "$1" "$2"
  export "$1=${{_ipusim_rest:+$_ipusim_rest:}}$2"
}}

if [ -d "$_ipusim_root/libexec" ]; then
  _ipusim_first PATH "$_ipusim_root/bin"
  _ipusim_first CPATH "$_ipusim_root/include"
  _ipusim_first LIBRARY_PATH "$_ipusim_root/lib"
  _ipusim_first LD_LIBRARY_PATH "$_ipusim_root/lib"
  _ipusim_first CMAKE_PREFIX_PATH "$_ipusim_root"
  # An installed PopLibs comes before what stands in for it.
  _ipusim_last CPATH "$_ipusim_root/standins/include"
  _ipusim_last LIBRARY_PATH "$_ipusim_root/standins/lib"
  _ipusim_last CMAKE_PREFIX_PATH "$_ipusim_root/standins/find"
  export POPLAR_ROOT="$_ipusim_root" POPLAR_SDK_ENABLED="$_ipusim_root"
else
  printf '%s\\n' "This SDK was moved from $_ipusim_root. Run 'ipusim sdk' on its new folder." >&2
  return 1
fi
unset -f _ipusim_without _ipusim_first _ipusim_last
unset _ipusim_root _ipusim_rest
"""


def _python_variables() -> dict[str, str]:
    """The variables with which a new Python finds the modules that this one found."""
    folders = [os.path.abspath(name) for name in os.environ.get("PYTHONPATH", "").split(os.pathsep) if name]
    if str(_PACKAGE.parent) not in site.getsitepackages():
        folders.insert(0, str(_PACKAGE.parent))
    variables = {
        "PYTHONPATH": os.pathsep.join(dict.fromkeys(folders)),
        "PYTHONHOME": os.environ.get("PYTHONHOME", ""),
    }
    return {name: value for name, value in variables.items() if value}


def _launcher(root: Path, *command: str) -> File:
    gone = (
        f"ipusim: error: the ipusim that made this SDK is gone ({sys.executable}, {_PACKAGE}). "
        f"Install ipusim, and run this again: ipusim sdk {shlex.quote(str(root))}"
    )
    exports = (f"export {name}={shlex.quote(value)}\n" for name, value in _python_variables().items())
    text = _LAUNCHER.format(
        python=shlex.quote(sys.executable),
        package=shlex.quote(str(_PACKAGE / "__init__.py")),
        gone=shlex.quote(gone),
        exports="".join(exports),
        command=shlex.join(command),
    )
    return File(os.fsencode(text), executable=True)


def files(root: Path) -> Tree:
    enable = File(os.fsencode(_ENABLE.format(root=shlex.quote(str(root)))))
    return {
        "bin/popc": _launcher(root, "ipusim", "popc"),
        "libexec/ipusim-bridge": _launcher(root, "ipusim.bridge", fingerprint()),
        "libexec/enable.sh": enable,  # The CMake package restores the other from this one.
        "enable.sh": enable,
    }
