import subprocess
import sys

SCRIPT = """
import threading, time
from kb.engine.exiting import finished_before_exit

started = threading.Event()

def work():
    while True:
        with finished_before_exit():
            print("in", flush=True)
            started.set()
            time.sleep(0.2)
            print("out", flush=True)

threading.Thread(target=work, daemon=True).start()
started.wait()
"""


def test_a_process_exits_only_once_a_daemon_threads_call_has_returned():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True, timeout=60
    )
    said = done.stdout.split()
    assert said == ["in", "out"] * max(len(said) // 2, 1)
