"""Starting JupyterLab, with the course map."""

import os
import sys
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from jupyter_server.base.handlers import APIHandler
from jupyter_server.utils import url_path_join
from jupyterlab.labapp import LabApp
from tornado import web
from traitlets.config import Config

from labutils.course import copies, courses, notices, progress
from labutils.course.labs import Lab, all_labs
from labutils.errors import LabError
from labutils.ui import course_map
from labutils.ui.markup import failure

_SETTINGS: dict[str, dict[str, Any]] = {
    # Loopback only, and the token stays on. Root is allowed because containers often have no other user.
    "ServerApp": {"ip": "127.0.0.1", "allow_root": True, "log_level": "WARN"},
    "LabApp": {
        # No news, updates or extensions to fetch, and line numbers on, since errors give them.
        "app_settings_dir": str(Path(__file__).parent / "jupyter_settings"),
        "extension_manager": "readonly",
        "log_level": "WARN",
    },
}


class _MapHandler(APIHandler):
    """Gives the extension labutils-map the course map as it stands now, and takes the choice of a track."""

    def initialize(self, folder: Path, behind: Sequence[Lab], solved: bool) -> None:
        self._folder, self._behind, self._solved = folder, {lab.name for lab in behind}, solved

    @web.authenticated
    def get(self) -> None:
        try:
            told = notices.faulty_files()
        except LabError as error:  # course.toml itself has been edited since the start
            self.finish({"html": failure(error).html})
            return
        behind = (lab for lab in all_labs() if lab.name in self._behind)
        # Unless it has been reset since.
        behind = (lab for lab in behind if copies.is_behind(lab, self._folder, self._solved))
        told += [notices.newer_version(lab, self._folder) for lab in behind]
        try:
            statuses, track = progress.read(self._folder), progress.track(self._folder)
            told += notices.lost_answers(self._folder)
        except LabError as error:
            statuses, track, told = {}, None, [f"Your progress is not shown, because {error}", *told]
        html = course_map.as_html(statuses, told, track)
        self.finish({"html": html, "notebooks": course_map.in_notebooks(statuses, track)})

    @web.authenticated
    def post(self) -> None:
        try:
            progress.choose_track(self.get_query_argument("track"), self._folder)
        except LabError as error:
            self.set_status(HTTPStatus.CONFLICT)
            self.finish({"message": f"The track was not changed, because {error}"})
        else:
            self.finish({})


def serve(folder: Path, behind: Sequence[Lab], arguments: Sequence[str]) -> None:
    """Run JupyterLab on `folder` until it is stopped. `arguments` are JupyterLab's own."""
    if "[" in sys.prefix:  # JupyterLab searches for its own files with a pattern that starts with this path
        message = f"JupyterLab cannot find its files below {sys.prefix}, because of the [ in that path."
        raise LabError(message, hint="move the clone or the environment to another folder.")
    # Kernels inherit this, so a pass reaches the map from whichever folder a notebook is moved to.
    # Another course's kernels find the folder by LABUTILS_COURSE.
    if os.environ.get(progress.HOME_VARIABLE):
        os.environ[progress.HOME_VARIABLE] = str(progress.home())
    elif courses.current().is_workbook:
        os.environ[progress.HOME_VARIABLE] = str(progress.file(folder).parent)
    config = Config(_SETTINGS)
    config.ServerApp.root_dir = str(folder.resolve())
    server = LabApp.initialize_server(list(arguments), config=config)
    address = url_path_join(server.base_url, "labutils/map")
    subject = {"folder": folder, "behind": behind, "solved": copies.holds_solutions(folder)}
    server.web_app.add_handlers(".*", [(address, _MapHandler, subject)])
    server.web_app.settings.setdefault("page_config_data", {})["labutilsMap"] = address
    greeting = (
        f"Your labs are in {folder.resolve()}\n"
        f"If no browser opens, go to {server.connection_url}lab?token={server.identity_provider.token}\n"
        "Press Ctrl+C twice to stop."
    )
    server.io_loop.add_callback(print, greeting, flush=True)  # runs once the server is listening
    server.start()
