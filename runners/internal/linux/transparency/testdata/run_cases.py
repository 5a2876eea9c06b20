"""Runs one of CPython's test modules, and reports as Go's -test.v=test2json does.

usage: run_cases.py MODULE [CASE]...
"""
import importlib
import os
import sys
import unittest
from test import support


def flatten(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from flatten(item)
        else:
            yield item


def name_of(case):
    return case.id().removeprefix("test.").partition(".")[2].replace(" ", "_")


class Reporter(unittest.TestResult):
    # Cases replace os.write and sys.stdout, and some let a forked child return.
    def say(self, text, write=os.write, getpid=os.getpid, pid=os.getpid()):
        if getpid() == pid:
            write(1, text.encode(errors="replace") + b"\n")

    def startTest(self, case):
        self.outcome = "FAIL"
        self.say(f"\x16=== RUN {name_of(case)}")

    def stopTest(self, case):
        self.say(f"\x16--- {self.outcome}: {name_of(case)}")

    def addSuccess(self, case):
        self.outcome = "PASS"

    def addExpectedFailure(self, case, error):
        self.outcome = "PASS"

    def addSkip(self, case, reason):
        self.outcome = "SKIP"
        self.say(reason)

    def addError(self, case, error):
        self.say(self._exc_info_to_string(error, case))

    addFailure = addError

    def addSubTest(self, case, subtest, error):
        if error:
            self.addError(case, error)


def main(module, *chosen):
    # As in a plain "python -m test": no other hosts, huge files or sound cards.
    support.use_resources = []
    support.verbose = 0
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("test." + module))
    # Nothing else may hold the cases: a suite frees each that has run, and many collect garbage.
    suite = unittest.TestSuite(case for case in flatten(suite) if not chosen or name_of(case) in chosen)
    suite.run(Reporter())


if __name__ == "__main__":
    main(*sys.argv[1:])
