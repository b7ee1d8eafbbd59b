"""Runs unittest files against a build folder. Exits 77, as CTest expects, if all were skipped."""

import argparse
import os
import sys
import unittest
from pathlib import Path

SKIPPED = 77


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", required=True, help="a folder with bin/warpscope")
    parser.add_argument("--keep", help="a folder that receives the traces that tests keep")
    parser.add_argument("-k", action="append", help="run only tests with this in their name")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    os.environ["TEST_BUILD"] = str(Path(arguments.build).resolve())
    if arguments.keep:
        os.environ["TEST_KEEP"] = str(Path(arguments.keep).resolve())
    sys.dont_write_bytecode = True

    loader = unittest.TestLoader()
    if arguments.k:
        loader.testNamePatterns = [f"*{word}*" for word in arguments.k]
    tests = Path(__file__).resolve().parent
    names = [
        ".".join(f.resolve().relative_to(tests).with_suffix("").parts) for f in arguments.files
    ]
    result = unittest.TextTestRunner(verbosity=2).run(loader.loadTestsFromNames(names))
    if not result.wasSuccessful() or not (result.testsRun or result.skipped):
        return 1
    if len(result.skipped) >= result.testsRun:
        print("skipped:", result.skipped[0][1])
        return SKIPPED
    return 0


if __name__ == "__main__":
    sys.exit(main())
