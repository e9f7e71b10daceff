"""usage: python tether.py PARENT PROGRAM WORD...

Execs the program, and has Linux stop it when the parent dies, even by SIGKILL. This is a script
because a preexec_fn can deadlock a process with threads.
"""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    # pinpoly removes its unfinished outputs on SIGTERM, unless it starts with SIGTERM ignored.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM)) != 0:
        sys.exit("cannot tie pinpoly's life to its worker's")
    if os.getppid() != int(sys.argv[1]):
        sys.exit("the worker has died")
    os.execv(sys.argv[2], sys.argv[2:])
