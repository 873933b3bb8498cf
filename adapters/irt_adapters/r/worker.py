"""The child process: answers one JSON request per line by calling an R function through rpy2.

It runs as a script, perhaps under another Python, so it imports nothing of irtflow's. Nor does it import
numpy, whose C++ library would be loaded in place of the newer one that R needs.
"""

import json
import os
import queue
import sys
import threading

# The only R source that the bridge itself holds. Everything else arrives as an argument.
_CALL = """function(script, name, arguments) {
  scope <- new.env()
  sys.source(script, scope)
  tryCatch(
    c("done", as.character(do.call(scope[[name]], as.list(arguments)))),
    refusal = function(error) c("refused", conditionMessage(error)),
    error = function(error) c("failed", conditionMessage(error))
  )
}"""


def listen(requests: "queue.Queue[str]") -> None:
    """The pipe closes however the parent ends, and then R must not run on, even in mid-fit."""
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)


def serve() -> None:
    # What R prints goes to the log, so that it cannot be taken for a reply.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=listen, args=[requests], daemon=True).start()

    from rpy2 import rinterface

    rinterface.embedded.set_initoptions(("rpy2", "--quiet", "--no-save", "--no-restore"))
    rinterface.initr()
    call = rinterface.evalr(_CALL)
    while True:
        script, name, *arguments = json.loads(requests.get())
        print(json.dumps(list(call(script, name, rinterface.StrSexpVector(arguments)))), file=replies)


if __name__ == "__main__":
    serve()
