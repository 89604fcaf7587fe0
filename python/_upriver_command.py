"""The `upriver` command of a wheel. It stands outside the package so as not to load the library twice."""

import os
import sys


def main() -> None:
    os.execv(os.path.join(os.path.dirname(__file__), "upriver", "bin", "upriver"), ["upriver", *sys.argv[1:]])
