"""A stand-in for Grafana Pyroscope on the loopback interface. It holds a push to the server's
default limits, and also refuses what the real one would silently change or drop."""

import gzip
import http.server
import json
import re
import threading
import time
import urllib.parse
from collections import Counter, defaultdict

from profiles import field, varint

BURST_BYTES, BYTES_PER_S = 2_000_000, 4_000_000
HANG, HANG_UP = "hang", "hang up"


def read_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def decode(data):
    """A protocol buffer, as the list of values of each field."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def numbers(values):
    """The items of a repeated field, packed or not."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            number, at = read_varint(value, at)
            yield number


def scalar(message, number):
    return message[number][-1] if message[number] else 0


def encode(*fields):
    return b"".join(field(number, value) for number, value in fields)


def make_pprof(stacks, start_ns):
    """A gzipped CPU profile of `stacks`: tuples of names, root first, and their counts."""
    words = [b"", b"samples", b"count", b"cpu", b"nanoseconds", b"process", b"app", b"pid"]
    names = dict.fromkeys(name for stack in stacks for name in stack)
    ids = {name: len(words) + n for n, name in enumerate(names)}
    cpu = encode((1, 3), (2, 4))
    fields = [(1, encode((1, 1), (2, 2))), (1, cpu), (11, cpu), (9, start_ns), (10, 10**9)]
    for pid, (stack, count) in enumerate(stacks.items(), 1):
        frames = b"".join(varint(ids[name]) for name in reversed(stack))
        labels = [(3, encode((1, 5), (2, 6))), (3, encode((1, 7), (3, pid)))]
        fields.append((2, encode((1, frames), (2, count), (2, count * 10**7), *labels)))
    for n in ids.values():
        fields += [(4, encode((1, n), (4, encode((1, n))))), (5, encode((1, n), (2, n)))]
    strings = words + [name.encode(errors="surrogateescape") for name in names]
    return gzip.compress(encode(*fields, *((6, text) for text in strings)), 1)


class Pprof:
    """`stacks` counts samples by their function names, root first."""

    def __init__(self, body):
        self.body, plain = body, gzip.decompress(body)
        self.size, profile = len(plain), decode(plain)
        self.strings = [text.decode() for text in profile[6]]
        self.types = [self.strings[scalar(decode(kind), 1)] for kind in profile[1]]
        self.has_period_type = bool(profile[11])
        self.start_ns, self.duration_ns = scalar(profile, 9), scalar(profile, 10)
        self.records, self.depth = len(profile[2]), 0
        self.stacks, self.labels = Counter(), defaultdict(set)
        names = {scalar(f, 1): self.strings[scalar(f, 2)] for f in map(decode, profile[5])}
        mappings = {0} | {scalar(mapping, 1) for mapping in map(decode, profile[3])}
        frames = {
            scalar(location, 1): [names[scalar(decode(line), 1)] for line in location[4]]
            for location in map(decode, profile[4])
            if scalar(location, 2) in mappings and location[4]
        }
        assert 0 not in names and 0 not in frames
        for sample in map(decode, profile[2]):
            ids = list(numbers(sample[1]))
            self.depth = max(self.depth, len(ids))
            self.stacks[tuple(n for i in ids for n in frames[i])[::-1]] += next(numbers(sample[2]))
            for label in map(decode, sample[3]):
                value = self.strings[scalar(label, 2)] or scalar(label, 3)
                self.labels[self.strings[scalar(label, 1)]].add(value)


class Refusal(Exception):
    pass


def demand(condition, status, message):
    if not condition:
        raise Refusal(status, message)


def parse_name(name):
    parts = re.fullmatch(r"([\w./-]+)\{([^}]*)\}", name, re.ASCII)
    demand(parts, 400, f"bad name {name}")
    labels = dict(pair.split("=", 1) for pair in parts[2].split(",") if pair)
    for key, value in labels.items():
        demand(re.fullmatch(r"(?!__)[\w.]{1,1024}", key, re.ASCII), 400, f"bad key {key}")
        demand(0 < len(value.encode()) <= 2048, 400, f"bad value for {key}")
    return {"service_name": parts[1], **labels}


def check_profile(profile):
    now_ns = time.time_ns()
    demand(now_ns - 3600e9 < profile.start_ns < now_ns + 600e9, 422, "outside the time window")
    demand(profile.records <= 16_000, 422, "too many samples")
    demand(profile.types and "-" not in "".join(profile.types), 422, "bad sample type")
    demand(profile.has_period_type, 422, "no period type")
    demand(profile.depth <= 1000, 422, "a stack would lose its leaf")
    demand(max(len(s.encode()) for s in profile.strings) <= 65_535, 422, "a string would be cut")
    demand(not profile.labels.keys() & {"pid", "tid"}, 422, "a series for each process")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.attempts.append(time.monotonic())
        status, message = self.server.answer(self.path, self.headers, body)
        if status == HANG:
            self.server.closing.wait()
        if status in (HANG, HANG_UP):
            self.close_connection = True
            return
        reply = json.dumps({"code": status, "message": message}).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(reply), **self.server.reply_headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Pyroscope(http.server.ThreadingHTTPServer):
    """The next requests get the answers in `script` (None: a fair one), and later ones `outage`
    if that is set. `accepted` holds Pprofs, and `broken` the rules that a request broke."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.script, self.outage, self.reply_headers = [], None, {}
        self.max_bytes = None
        self.accepted, self.broken, self.attempts = [], [], []
        self.tokens, self.filled_at = BURST_BYTES, time.monotonic()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, headers, body):
        scripted = self.script.pop(0) if self.script else self.outage
        if scripted:
            return scripted, f"scripted; you sent {headers['Authorization']}" * (scripted == 401)
        if self.max_bytes and len(gzip.decompress(body)) > self.max_bytes:
            return 413, "too large"
        try:
            self.accepted.append(self.ingest(urllib.parse.urlsplit(path), headers, body))
        except Exception as fault:
            self.broken.append(repr(fault))
            return fault.args if isinstance(fault, Refusal) else (422, repr(fault))
        return 200, ""

    def ingest(self, url, headers, body):
        query = dict(urllib.parse.parse_qsl(url.query, errors="strict"))
        demand(url.path in ("/ingest", "/pyroscope/ingest"), 404, url.path)
        demand(query["format"] == "pprof", 422, "read as folded text")
        demand("form" not in headers["Content-Type"], 422, "read as a form")
        profile = Pprof(body)
        profile.series, profile.headers = parse_name(query["name"]), headers
        check_profile(profile)
        demand(int(query["from"]) <= profile.start_ns / 1e9 < int(query["until"]), 422, "bad times")
        demand(len(profile.series) + len(profile.labels) <= 21, 422, "too many labels")
        times = [earlier.start_ns // 10**6 for earlier in self.accepted]
        demand(profile.start_ns // 10**6 not in times, 422, "would be dropped as a duplicate")
        now = time.monotonic()
        self.tokens = min(BURST_BYTES, self.tokens + (now - self.filled_at) * BYTES_PER_S)
        self.filled_at = now
        demand(profile.size <= self.tokens, 429, "over the rate")
        self.tokens -= profile.size
        return profile

    @property
    def stacks(self):
        return sum((profile.stacks for profile in self.accepted), Counter())
