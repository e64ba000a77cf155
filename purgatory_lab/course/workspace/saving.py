"""A notebook is saved with its pictures, so that it shows them when it is opened again."""

import json
import re
from pathlib import Path
from typing import Any

from purgatory_lab.course.workspace.autosave import date_typing

_STATE = "application/vnd.jupyter.widget-state+json"
_VIEW = "application/vnd.jupyter.widget-view+json"
_MODEL_ID = re.compile(r'(?:"model_id": "|IPY_MODEL_)(\w+)')


def before_saving(model: dict[str, Any], path: str, contents_manager: Any, **_: object) -> None:
    """Jupyter's pre-save hook."""
    drop_unseen_widgets(model)
    date_typing(model, Path(contents_manager.root_dir, path.lstrip("/")))


def drop_unseen_widgets(model: dict[str, Any]) -> None:
    """Left alone, JupyterLab saves every picture ever drawn. And where it has lost one, it would
    show an error in place of the still."""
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
    for cell in notebook.get("cells", ()):
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            if _VIEW in data and data[_VIEW].get("model_id") not in kept:
                del data[_VIEW]
