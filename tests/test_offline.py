"""The promise that a start contacts no host, tested in a network namespace with no way out.

The kernel counts what is tried there, so this also sees native code that Python's hooks cannot.
"""

import os
import shutil
import subprocess
import sys

import pytest

NAMESPACE = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
# A resolver on loopback is reached, so its look-ups count as datagrams that nobody took.
COUNT = """
rows = [line.split() for line in open("/proc/net/snmp")]
counts = {name: x for pair in zip(rows[::2], rows[1::2]) for name, x in zip(*pair)}
counts |= dict(map(str.split, open("/proc/net/snmp6")))
print(sum(int(counts[x]) for x in ("OutNoRoutes", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts")))
"""
VISIT = """
import time
from pathlib import Path
import httpx
from chatbot.bench.server import serving

with serving(Path.cwd()) as server:
    url = f"{server.url}gradio_api/call/chat"  # Gradio's own client would call home.
    event = httpx.post(url, json={"data": ["I walked my dog", "volcano", ""]}).json()["event_id"]
    assert '"reply"' in httpx.get(f"{url}/{event}", timeout=60).text
    time.sleep(12)  # Telemetry is sent in the background, some seconds after a start.
"""


def attempts(code, folder):
    """How many packets the code tries to send to another host."""
    if not shutil.which("unshare") or subprocess.run([*NAMESPACE, "true"], check=False).returncode:
        pytest.skip("needs Linux's unshare and ip, and the right to make a network namespace")
    quiet = ("TELEMETRY", "ANALYTICS", "OFFLINE", "PROXY")  # What would hide a call from the test.
    env = {k: v for k, v in os.environ.items() if not any(word in k.upper() for word in quiet)}
    command = [*NAMESPACE, sys.executable, "-c", code + COUNT]
    return int(subprocess.check_output(command, env=env, cwd=folder, text=True).split()[-1])


def test_a_look_up_of_a_name_is_noticed(tmp_path):
    code = "import socket\ntry: socket.getaddrinfo('segue.invalid', 443)\nexcept OSError: pass\n"
    assert attempts(code, tmp_path) > 0


@pytest.mark.usefixtures("bot")  # Which downloads the models.
def test_a_start_and_a_chat_contact_no_host(tmp_path):
    assert attempts(VISIT, tmp_path) == 0
