"""The library inside a program that has threads, forks and logs of its own."""

import os
import subprocess
import sys
import threading

from keras_fas import LivenessChecker
from keras_fas.utils.forking import PerThread

FORKING = """
import os, signal, threading
from keras_fas.utils import quiet
held, mine = threading.Event(), quiet._lock

def hold():
    with mine:
        held.set()
        threading.Event().wait()

threading.Thread(target=hold, daemon=True).start()
held.wait()
if os.fork() == 0:
    signal.alarm(5)
    with mine:
        os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_child_forked_while_another_thread_holds_a_lock_can_take_it():
    assert subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True).stdout == "7\n"


def test_each_thread_and_process_has_its_own(monkeypatch):
    own, found = PerThread(object), []
    (thread := threading.Thread(target=lambda: found.append(own()))).start()
    thread.join()
    assert (first := own()) is own() is not found[0]
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert own() is not first


def test_loading_a_model_leaves_the_programs_output_alone():
    def outputs():
        return sys.stdout, sys.stderr, os.fstat(1).st_ino, os.fstat(2).st_ino

    before, seen = outputs(), set()
    sys.setprofile(lambda *event: seen.add(outputs()))
    try:
        LivenessChecker.load("multimodal")
    finally:
        sys.setprofile(None)
    assert seen == {before}
