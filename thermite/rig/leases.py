"""The released names of `thermite.rig.shift_locks`."""

from thermite.rig.shift_locks import ending_of as last_word
from thermite.rig.shift_locks import held
from thermite.rig.shift_locks import note_ending as leave_word

__all__ = ["held", "last_word", "leave_word"]
