"""Launches kernels from several processes: `workers.py fork|spawn|rank`."""

import multiprocessing
import sys
import time


def work(linger):
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void worker_kernel() {}', "worker_kernel")
    for _ in range(3):
        kernel((1,), (1,), ())
    cupy.cuda.Device().synchronize()
    time.sleep(linger)


if __name__ == "__main__":
    if sys.argv[1] == "rank":
        work(0)
    else:
        # A forked worker leaves by _exit, so only what is a second old is promised.
        context = multiprocessing.get_context(sys.argv[1])
        linger = 1 if sys.argv[1] == "fork" else 0
        workers = [context.Process(target=work, args=(linger,)) for _ in range(2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        sys.exit(max(abs(worker.exitcode) for worker in workers))
