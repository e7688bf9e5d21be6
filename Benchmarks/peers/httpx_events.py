"""Reads a feed with httpx-sse, and prints its events, their bytes and the seconds taken."""
import sys
import time

import httpx
from httpx_sse import connect_sse

with httpx.Client(trust_env=False) as client:
    start, count, size = time.perf_counter(), 0, 0
    with connect_sse(client, "GET", sys.argv[1]) as source:
        for event in source.iter_sse():
            count += 1
            size += len(event.data)
    print(count, size, time.perf_counter() - start)
