"""Reduce a command in an image's build history to words that cannot be secrets."""

import itertools
import re
from collections.abc import Mapping

from packaging.utils import canonicalize_name

_KNOWN_WORDS = """
RUN COPY ADD WORKDIR && pip pip3 uv conda mamba micromamba poetry apt apt-get dnf yum apk dpkg rpm python python3
install uninstall remove upgrade sync update -m -r -e -U -y --upgrade --force-reinstall --no-deps --index-url
--extra-index-url requirements.txt setup.py develop bash sh make cmake git clone cp mv rm ln tar curl wget
""".split()
# Builders record `/bin/sh -c COMMAND`, with `|2 A=x B=y` in front for build arguments. `#(nop)` marks an instruction
# other than RUN.
_SHELL_PREFIX = re.compile(r"^(RUN )?(\|\d+ .*?)?/bin/(ba)?sh -c (?P<no_command>#\(nop\) +)?", re.DOTALL)
# A requirement such as `name[extra]==1.0`. The groups are the name and the version.
_REQUIREMENT = re.compile(r"([\w.-]+)(?:\[[\w,-]+\])?(?:[=<>!~]=?([\w.+*,<>=-]+))?")
_LEFT_OUT = "..."
_MOST_WORDS = 40


def _redact_word(word: str, installed: Mapping[str, str]) -> str:
    """Keep a known word or the name of an installed distribution, and replace anything else with "...".

    A requirement keeps its version only if that is the installed version.
    """
    word = word.strip("'\"")
    if word in _KNOWN_WORDS:
        return word
    requirement = _REQUIREMENT.fullmatch(word)
    if requirement is None or canonicalize_name(requirement[1]) not in installed:
        return _LEFT_OUT
    version = installed[canonicalize_name(requirement[1])]
    if requirement[2] in (version, version.partition("+")[0]):
        return word
    return requirement[1]


def in_known_words(line: str, installed: Mapping[str, str]) -> str:
    """Return a history line in which each run of unknown words is replaced with "...".

    `installed` maps the image's distributions to their versions. Those are safe, since the report names them anyway.
    """
    shell = _SHELL_PREFIX.match(line)
    if shell:
        line = line[shell.end() :]
        if not shell["no_command"]:
            line = "RUN " + line
    words = (_redact_word(word, installed) for word in line.removesuffix("# buildkit").split())
    distinct = [word for word, _ in itertools.groupby(words)]
    if len(distinct) > _MOST_WORDS:
        distinct[_MOST_WORDS:] = [_LEFT_OUT]
    return " ".join(distinct)
