"""How the pool and its workers mark off a message in a pipe: its length comes first."""

import struct

LENGTH = struct.Struct("!Q")
