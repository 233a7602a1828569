"""ONNX Runtime sessions, set up the same way for every model."""

import os
from pathlib import Path

from kg.threads import thread_limit

# It reports to Microsoft from the moment it is imported, so only this module may import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: TID251

OrtValue = onnxruntime.OrtValue


def open_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_limit() or 0  # With 0 it takes each physical core.
    # Idle threads that spin after a run would take the core that the next model needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4  # Failures arrive as exceptions.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
