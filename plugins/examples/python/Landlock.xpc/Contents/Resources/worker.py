"""Confines itself with Landlock, then makes one attempt for each line of input."""

import ctypes
import json
import os
import struct
import sys

PRCTL_NO_NEW_PRIVS = 38
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH = 1
RIGHTS = {"write": 1 << 1, "read": 1 << 2}
FLAGS = {"open_read": os.O_RDONLY, "open_write": os.O_WRONLY}
libc = ctypes.CDLL(None, use_errno=True)


def call(function, *args):
    result = function(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock: " + os.strerror(ctypes.get_errno()))
    return result


def confine(policy):
    ruleset = call(libc.syscall, CREATE_RULESET, struct.pack("=Q", sum(RIGHTS.values())), 8, 0)
    for right, paths in policy.items():
        for path in paths:
            fd = os.open(path, os.O_PATH)
            call(libc.syscall, ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", RIGHTS[right], fd), 0)
            os.close(fd)
    call(libc.prctl, PRCTL_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(libc.syscall, RESTRICT_SELF, ruleset, 0)


def answer(value):
    print(json.dumps(value), flush=True)


try:
    confine(json.loads(sys.stdin.readline()))
except OSError as error:
    answer(str(error))
    sys.exit(1)
answer(None)
for line in sys.stdin:
    action, target = json.loads(line)
    try:
        os.close(os.open(target, FLAGS[action] | os.O_NONBLOCK | os.O_NOCTTY))
        answer(0)
    except OSError as error:
        answer(error.errno)
