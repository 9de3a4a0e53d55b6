"""The real settings, on a store of their own. DATABASE_URL selects Postgres, as it does for control."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="thermite-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [
    name for name in os.environ if name.startswith("THERMITE_") and not name.startswith("THERMITE_TEST_")
]:
    del os.environ[_name]
os.environ.pop("CONTROL_URL", None)
os.environ.pop("REDIS_URL", None)
os.environ.update(THERMITE_CONTROL_DIR=_home, THERMITE_EMBEDDING_MODEL="")

from thermite.settings import *  # noqa: E402, F403
from thermite.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # On disk, so that WAL and the write lock behave as they do for users.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test's client would list every static file again
