"""A line of an image's history, cut down to words that cannot be secrets."""

import itertools
import re
from collections.abc import Mapping

from packaging.utils import canonicalize_name

_KNOWN_WORDS = """
RUN COPY ADD WORKDIR && pip pip3 uv conda mamba micromamba poetry apt apt-get dnf yum apk dpkg rpm python python3
install uninstall remove upgrade sync update -m -r -e -U -y --upgrade --force-reinstall --no-deps --index-url
--extra-index-url requirements.txt setup.py develop bash sh make cmake git clone cp mv rm ln tar curl wget
""".split()
_SHELL = re.compile(r"^(RUN )?(\|\d+ .*?)?/bin/(ba)?sh -c (?P<no_command>#\(nop\) +)?", re.DOTALL)
_REQUIREMENT = re.compile(r"([\w.-]+)(?:\[[\w,-]+\])?(?:[=<>!~]=?([\w.+*,<>=-]+))?")
_LEFT_OUT = "..."
_MOST_WORDS = 40


def _kept(word: str, installed: Mapping[str, str]) -> str:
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
    """`installed` has the image's distributions and their versions, which the report names anyway."""
    shell = _SHELL.match(line)
    if shell:
        line = ("" if shell["no_command"] else "RUN ") + line[shell.end() :]
    words = (_kept(word, installed) for word in line.removesuffix("# buildkit").split())
    distinct = [word for word, _ in itertools.groupby(words)]
    if len(distinct) > _MOST_WORDS:
        distinct[_MOST_WORDS:] = [_LEFT_OUT]
    return " ".join(distinct)
