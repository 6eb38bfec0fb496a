"""Prints, for each path in the JSON list on stdin, the file that Python's own web server would serve."""

import json
import sys
from http.server import SimpleHTTPRequestHandler
from types import SimpleNamespace

site = SimpleNamespace(directory="/")
json.dump([SimpleHTTPRequestHandler.translate_path(site, path) for path in json.load(sys.stdin)], sys.stdout)
