"""For the real controls of tests. Hashing a password properly takes a third of a second at each start."""

from django.conf import global_settings

from thermite.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *global_settings.PASSWORD_HASHERS]
