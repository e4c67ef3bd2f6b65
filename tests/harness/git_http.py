"""Git over HTTP, for the fake forges."""

import os
import subprocess


def serve_git(folder, method, url, headers, raw):
    """Returns the status, the body and the headers."""
    env = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": headers.get("git-protocol", ""),
        "REMOTE_USER": "remit-bot",
        "REQUEST_METHOD": method,
        "PATH_INFO": url.path,
        "QUERY_STRING": url.query,
        "CONTENT_TYPE": headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": headers.get("content-encoding", ""),
    }
    output = subprocess.run(["git", "http-backend"], input=raw, env=env, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(fields.pop("Status", "200")[:3]), body, fields
