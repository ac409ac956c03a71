"""Packs standard input, or unpacks it: codec.py pack|unpack."""

import sys
import zlib as method

convert = method.compress if sys.argv[1] == "pack" else method.decompress
sys.stdout.buffer.write(convert(sys.stdin.buffer.read()))
