"""The older name for loading a checkpoint from a URL."""

from rushlight import hub
from rushlight.hub import load_state_dict_from_url as load_url

__all__ = ["load_url"]
tqdm = hub.tqdm
