"""The syntax that VRML 1.0 and 2.0 share: nodes with fields, in a tree."""

import re
from dataclasses import dataclass, field

import numpy as np

from facet3d.arrays import Floats
from facet3d.scans import limits
from facet3d.scans.formats.file import cut_off, malformed
from facet3d.scans.formats.numbers import as_text, read_numbers

_GAP = re.compile(rb"(?:[\s,\x1a]++|#[^\r\n]*+)*+")
_TOKEN = re.compile(_GAP.pattern + rb'([{}\[\]]|"(?:[^"\\]++|\\.)*+"|[^\s,{}\[\]#"]++|"|)', re.DOTALL)
_STARTS_NUMBER = re.compile(rb"[-+.\d]|(?:nan|inf)\b", re.IGNORECASE)
_WANTED = {
    *(b"point", b"coordIndex", b"whichChoice", b"whichChild"),
    *(b"translation", b"rotation", b"scale", b"scaleFactor", b"scaleOrientation", b"center", b"matrix"),
}
_MOST_TOKENS = 500_000  # Lists of numbers count as one.
_DEEPEST = 200
_NUMBER_RUN = re.compile(rb"(?:" + _GAP.pattern + rb"[-+.\d][-+.\w]*+)*+")


@dataclass
class Node:
    kind: bytes
    numbers: dict[bytes, Floats] = field(default_factory=dict)  # Only the fields that shape geometry.
    children: list["Node"] = field(default_factory=list)


def parse(content: bytes, start: int) -> Node:
    root = Node(b"Separator")
    _Parser(content, start).read_body(root, closer=b"", depth=0)
    return root


class _Parser:
    def __init__(self, content: bytes, start: int):
        self.content = content
        self.at = start
        self.named: dict[bytes, Node] = {}
        self.tokens_left = _MOST_TOKENS

    def read_body(self, node: Node, closer: bytes, depth: int, word: bytes = b"") -> None:
        """Read into `node` up to `closer`. A word turns out to be a field or a kind by what follows it."""
        if depth > _DEEPEST:
            raise malformed("VRML", "its nodes are nested too deeply")
        name, tokens_at_start = None, self.tokens_left
        # A Collision's proxy is a stand-in for bumping into, and is never shown.
        siblings = node.children
        while (token := self._next()) != closer:
            if token in (b"", b'"'):
                raise cut_off("it ends within a node")
            if token in (b"}", b"]"):
                raise malformed("VRML", "its brackets do not pair up")
            if token == b"{":
                child = Node(word)
                self.read_body(child, b"}", depth + 1)
                siblings.append(child)
                siblings = node.children
                if name is not None:  # Named only once it is whole, so that it cannot contain itself.
                    self.named[name], name = child, None
            elif token == b"[":
                self.read_body(node, b"]", depth + 1, word)
            elif token == b"DEF":
                name = self._next()
            elif token == b"USE":
                siblings.append(self.named.get(self._next(), Node(b"")))
                siblings = node.children
            elif token in (b"proxy", b"NULL"):
                siblings = [] if token == b"proxy" else node.children
            elif token == b"PROTO":
                self._skip_prototype(depth)
            elif _STARTS_NUMBER.match(token):
                self.at -= len(token)
                opens_list = closer == b"]" and self.tokens_left == tokens_at_start - 1
                self._read_numbers(node, word, opens_list)
            else:
                word = token

    def _next(self) -> bytes:
        self.tokens_left -= 1
        if self.tokens_left < 0:
            raise limits.too_large(f"{_MOST_TOKENS:,} words of VRML")
        token = _TOKEN.match(self.content, self.at)
        assert token is not None
        self.at = token.end()
        return token[1]

    def _skip_prototype(self, depth: int) -> None:
        """Its body is a template, and no part of the scene."""
        self._next()
        for opener, closer in (b"[", b"]"), (b"{", b"}"):
            if self._next() != opener:
                raise malformed("VRML", "a PROTO is incomplete")
            self.read_body(Node(b""), closer, depth + 1)

    def _read_numbers(self, node: Node, word: bytes, opens_list: bool) -> None:
        if word not in _WANTED or node.kind.startswith(b"Texture"):
            self._skip_numbers(opens_list)
            return
        text = as_text(self.content)
        # A triangle takes four indices.
        most = 3 * limits.MAX_POINTS if word == b"point" else 4 * limits.MAX_TRIANGLES
        # How many there are is not stated, so they are read in pieces of growing size.
        pieces: list[Floats] = []
        count = 0
        while not pieces or count == len(pieces[-1]):
            piece = np.empty(min(1 << 20, 64 << 4 * len(pieces)))
            count, self.at = read_numbers(text, self.at, piece)
            pieces.append(piece)
            if sum(map(len, pieces[:-1])) + count > most:
                raise limits.too_large(f"{limits.MAX_POINTS:,} points")
        node.numbers[word] = np.concatenate([*pieces[:-1], pieces[-1][:count]])
        stops_early = opens_list and self.content[self.at : self.at + 1] not in (b"]", b"")
        if stops_early or not len(node.numbers[word]):
            raise malformed("VRML", f"its {word.decode()} holds something other than numbers")

    def _skip_numbers(self, opens_list: bool) -> None:
        """Texture coordinates, normals, colours and pixels take up most of some files."""
        end = self.content.find(b"]", self.at) if opens_list else -1
        if end >= 0 and all(self.content.find(sign, self.at, end) < 0 for sign in (b"#", b"{", b"[", b'"')):
            self.at = end
        else:
            self._next()
            run = _NUMBER_RUN.match(self.content, self.at)
            assert run is not None
            self.at = run.end()
