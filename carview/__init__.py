"""From vehicle video to anonymized datasets and registered models."""

import os

# Each library reads its switch when it is imported, so they are set before any of them can be.
for _switch, _value in {
    "DAGSTER_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
}.items():
    os.environ.setdefault(_switch, _value)
