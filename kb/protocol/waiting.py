"""The times that a waiting rig and control agree on."""

MAX_WAIT_SECONDS = 120  # also how long a rig that lost power can still look present
HEARTBEAT_SECONDS = 25  # well under the 60 seconds of silence after which most proxies give up
