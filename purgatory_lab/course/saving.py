"""A notebook is saved with its pictures, so that it shows them when it is opened again."""

import json
import re
from typing import Any

_STATE = "application/vnd.jupyter.widget-state+json"
_MODEL_ID = re.compile(r'(?:"model_id": "|IPY_MODEL_)(\w+)')


def drop_unseen_widgets(model: dict[str, Any], **_: object) -> None:
    """Jupyter's pre-save hook. Left alone, JupyterLab saves every picture ever drawn."""
    if model.get("type") != "notebook" or not (notebook := model.get("content")):
        return
    saved = notebook.get("metadata", {}).get("widgets", {}).get(_STATE, {})
    everything, kept = dict(saved.get("state", {})), {}
    wanted = _MODEL_ID.findall(json.dumps(notebook.get("cells")))
    while wanted:
        if state := everything.pop(name := wanted.pop(), None):
            kept[name] = state
            wanted += _MODEL_ID.findall(json.dumps(state))
    saved["state"] = kept
