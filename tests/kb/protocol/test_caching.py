import threading

from kb.protocol.caching import cached_property


def test_one_object_that_waits_in_a_property_holds_up_no_other():
    entered, released = threading.Event(), threading.Event()

    class Past:
        def __init__(self, waits):
            self.waits = waits

        @cached_property
        def runs(self):
            entered.set()
            return [released.wait(30)] if self.waits else []

    waiting, other = Past(waits=True), Past(waits=False)
    thread = threading.Thread(target=lambda: waiting.runs)
    thread.start()
    entered.wait()
    assert other.runs is other.runs
    released.set()
    thread.join()
    assert waiting.runs == [True]
