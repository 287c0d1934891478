"""Loading a model in transformers' format from a local folder."""

from pathlib import Path
from typing import Any

from transformers.utils import logging

# Its bars and reports would break into ours. What matters in the report, a missing weight, raises below.
logging.disable_progress_bar()
logging.set_verbosity_error()


def load_pretrained(model_class: Any, folder: Path, **config: Any) -> Any:
    # Left to itself, transformers fetches compute kernels from the hub.
    model, report = model_class.from_pretrained(
        folder, use_kernels=False, use_safetensors=True, output_loading_info=True, **config
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the file lacks {len(missing)} weights of a {type(model).__name__}, such as {missing[0]}")
    return model.eval()
