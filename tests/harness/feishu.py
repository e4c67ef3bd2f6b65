"""A strict fake of Feishu on loopback: its API, its webhooks and its long connection."""

import base64
import hashlib
import itertools
import json
import os
import queue
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from Crypto.Cipher import AES  # Not the library that Remit decrypts with.
from Crypto.Util.Padding import pad
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

APP, BOT = "cli_remit", "ou_remit"
SECRETS = {
    "FEISHU_APP_SECRET": "app-secret-3f9a",
    "FEISHU_ENCRYPT_KEY": "encrypt-key-77c1",
    "FEISHU_VERIFICATION_TOKEN": "verification-b20e",
}
ACCESS_KEY = "access-key-51d0"
GROUP, DIRECT = "oc_group", "oc_direct"
LOST = "the call takes effect, and its response is lost"


class Refused(Exception):
    def __init__(self, code, msg="refused", status=400, headers=None):
        self.answer = status, {"code": code, "msg": msg}, headers or {}


def encrypted(payload, key=SECRETS["FEISHU_ENCRYPT_KEY"]):
    iv = os.urandom(16)
    cipher = AES.new(hashlib.sha256(key.encode()).digest(), AES.MODE_CBC, iv)
    data = iv + cipher.encrypt(pad(json.dumps(payload, ensure_ascii=False).encode(), 16))
    return json.dumps({"encrypt": base64.b64encode(data).decode()}).encode()


def signed(body, key=SECRETS["FEISHU_ENCRYPT_KEY"], age=0):
    """Returns the headers and the body."""
    stamp, nonce = str(int(time.time() - age)), os.urandom(4).hex()
    signature = hashlib.sha256((stamp + nonce + key).encode() + body).hexdigest()
    return {"x-lark-request-timestamp": stamp, "x-lark-request-nonce": nonce, "x-lark-signature": signature}, body


def envelope(kind, event, **header):
    """Each delivery has an id of its own."""
    usual = {"event_id": os.urandom(16).hex(), "token": SECRETS["FEISHU_VERIFICATION_TOKEN"], "app_id": APP}
    return {"schema": "2.0", "header": usual | {"event_type": kind} | header, "event": event}


class Message:
    def __init__(self, message_id, chat, author, kind, content, mentions=(), parent=None):
        self.id, self.chat, self.author, self.kind, self.content = message_id, chat, author, kind, content
        self.mentions, self.parent, self.root = mentions, parent, parent and (parent.root or parent)
        self.thread_id = parent and parent.thread_id
        self.recalled, self.created = False, str(time.time_ns() // 10**6)

    @property
    def elements(self):
        return [element for paragraph in self.content["content"] for element in paragraph]

    @property
    def text(self):
        """The text of a rich-text message, as a reader sees it."""
        return "\n".join(element["text"] for element in self.elements).replace("\u200b", "")

    def event(self, **header):
        message = self._common() | {
            "chat_type": "p2p" if self.chat == DIRECT else "group",
            "message_type": self.kind,
            "content": json.dumps(self.content, ensure_ascii=False),
            "mentions": [mention | {"id": {"open_id": mention["id"], "user_id": None}} for mention in self.mentions],
        }
        sender = {"sender_id": {"open_id": self.author}, "sender_type": "bot" if "bot" in self.author else "user"}
        return envelope("im.message.receive_v1", {"sender": sender, "message": message}, **header)

    def webhook(self):
        return signed(encrypted(self.event()))

    def recall(self):
        self.recalled = True
        return envelope("im.message.recalled_v1", {"message_id": self.id, "chat_id": self.chat})

    def fetched(self):
        return self._common() | {
            "msg_type": self.kind,
            "deleted": self.recalled,
            "sender": {"id": self.author, "sender_type": "app" if self.author == APP else "user"},
            "body": {"content": "This message was recalled" if self.recalled else json.dumps(self.content)},
            "mentions": list(self.mentions),
        }

    def _common(self):
        ids = {"root_id": self.root.id, "parent_id": self.parent.id} if self.parent else {}
        ids |= {"thread_id": self.thread_id} if self.thread_id else {}
        return ids | {"message_id": self.id, "chat_id": self.chat, "create_time": self.created}


class FakeFeishu:
    def __init__(self):
        self.messages, self.calls, self.tokens, self.uuids = {}, [], [], set()
        self.token_seconds, self.may_read, self.has_threads = 7200, True, True
        self.on_reply = lambda: None
        self._faults, self._numbers, self._connections = [], itertools.count(1), queue.Queue()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self._sockets = serve(self._connected, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        self._sockets.shutdown()

    def says(self, content, by="ou_mei", chat=GROUP, under=None, kind=None):
        """A person writes text, or paragraphs of rich text. `@{Remit}` is a real mention, of `ou_remit`."""
        mentions = []

        def mention(found):
            mentions.append({"key": f"@_user_{len(mentions) + 1}", "id": f"ou_{found[1].lower()}", "name": found[1]})
            return mentions[-1]["key"]

        if not kind:
            kind, content = ("text", {"text": content}) if isinstance(content, str) else ("post", {"content": content})
        content = json.loads(re.sub(r"@\{(\w+)\}", mention, json.dumps(content, ensure_ascii=False)))
        return self._add(under.chat if under else chat, by, kind, content, mentions, under)

    def replies(self, root=None):
        """What Remit has posted."""
        return [
            message
            for message in list(self.messages.values())
            if message.author == APP and root in (None, message.root)
        ]

    def fail(self, path_end, fault):
        """Makes the next call to such a path fail, with a `Refused` or with `LOST`."""
        self._faults.append((path_end, fault))

    def an_hour_passes(self):
        self.uuids.clear()

    def connection(self):
        """Waits for the next long connection."""
        return self._connections.get(timeout=90)

    def answer(self, method, url, headers, body):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        self.calls.append(path)
        fault = next((fault for fault in self._faults if path.endswith(fault[0])), None)
        if fault and fault[1] is not LOST:
            self._faults.remove(fault)
            raise fault[1]
        if method == "POST" and not headers.get("Content-Type", "").startswith("application/json"):
            raise Refused(9499, "Bad Request")
        answer = self._route(method, path, query, headers, body)
        if fault:
            self._faults.remove(fault)
            return None
        return (200, {"code": 0, "msg": "ok"} | answer, {})

    def _route(self, method, path, query, headers, body):
        if (method, path) == ("POST", "/callback/ws/endpoint"):
            return self._endpoint(json.loads(body))
        if (method, path) == ("POST", "/open-apis/auth/v3/tenant_access_token/internal"):
            if json.loads(body) != {"app_id": APP, "app_secret": SECRETS["FEISHU_APP_SECRET"]}:
                raise Refused(10014, "app secret invalid", status=200)
            self.tokens.append(f"t-{os.urandom(8).hex()}")
            return {"tenant_access_token": self.tokens[-1], "expire": self.token_seconds}
        if headers.get("Authorization") not in [f"Bearer {token}" for token in self.tokens]:
            raise Refused(99991663, "Invalid access token for authorization.")
        match method, path.removeprefix("/open-apis/").split("/"):
            case "GET", ["bot", "v3", "info"]:
                return {"bot": {"open_id": BOT, "app_name": "Remit", "activate_status": 2}}
            case "GET", ["im", "v1", "messages", *_] if not self.may_read:
                raise Refused(230027, "Lack of necessary permissions.")
            case "GET", ["im", "v1", "messages"]:
                return {"data": self._page(query)}
            case "GET", ["im", "v1", "messages", message_id] if message_id in self.messages:
                return {"data": {"items": [self.messages[message_id].fetched()]}}
            case "POST", ["im", "v1", "messages", message_id, "reply"] if message_id in self.messages:
                return self._reply(self.messages[message_id], body)
        raise Refused(404, "not found", status=404)

    def _page(self, query):
        field = {"thread": "thread_id", "chat": "chat"}[query["container_id_type"]]
        if int(query.get("page_size", 20)) > 50 or len(query.get("start_time", "")) > 10:
            raise Refused(230001, "invalid request parameter")
        found = [message for message in self.messages.values() if getattr(message, field) == query["container_id"]]
        start = int(query.get("page_token", 0))
        end = start + 3
        return {
            "items": [message.fetched() for message in found[start:end]],
            "has_more": end < len(found),
            "page_token": str(end),
        }

    def _reply(self, parent, raw):
        body = json.loads(raw)
        if len(raw) > 30_000:
            raise Refused(230025, "The length of the message content reaches its limit.")
        if not isinstance(body["content"], str) or body["msg_type"] != "post" or len(body.get("uuid", "")) > 50:
            raise Refused(230001, "invalid message content")
        content = json.loads(body["content"])["zh_cn"]
        for element in itertools.chain(*content["content"]):
            if element["tag"] == "a" and not re.fullmatch(r"https?://\S+", element["href"]):
                raise Refused(230001, "invalid href")
        if parent.recalled:
            raise Refused(230011, "The message was withdrawn.")
        if body.get("reply_in_thread"):
            if not self.has_threads:
                raise Refused(230071, "The group does not support reply in thread.")
            parent.thread_id = parent.thread_id or f"omt_{parent.id}"
        if "uuid" not in body or body["uuid"] not in self.uuids:
            self.uuids.add(body.get("uuid"))
            self._add(parent.chat, APP, "post", content, (), parent)
        self.on_reply()
        return {"data": self.replies()[-1].fetched()}

    def _add(self, *parts):
        message = Message(f"om_{next(self._numbers)}", *parts)
        self.messages[message.id] = message
        return message

    def _endpoint(self, body):
        if body != {"AppID": APP, "AppSecret": SECRETS["FEISHU_APP_SECRET"]}:
            raise Refused(1000040345, f"invalid: {body}", status=200)
        port = self._sockets.socket.getsockname()[1]
        return {"data": {"URL": f"ws://127.0.0.1:{port}/ws?device_id=1&service_id=7&access_key={ACCESS_KEY}"}}

    def _connected(self, socket):
        if ACCESS_KEY in socket.request.path:
            connection = Connection(socket)
            self._connections.put(connection)
            connection.read()


class Connection:
    def __init__(self, socket):
        self.acknowledgements, self.closed, self.drop = queue.Queue(), threading.Event(), socket.close
        self._socket = socket

    def push(self, event, parts=1):
        payload, name = json.dumps(event).encode(), os.urandom(8).hex()
        size = len(payload) // parts + 1
        for part in range(parts):
            headers = {"type": "event", "message_id": name, "trace_id": name, "sum": parts, "seq": part}
            frame = Frame(seq=1, log=1, service=7, method=1, payload=payload[part * size : (part + 1) * size])
            for key, value in headers.items():
                frame.headers.add(key=key, value=str(value))
            self._socket.send(frame.SerializeToString())

    def deliver(self, event, parts=1):
        """Returns the status of the acknowledgement."""
        self.push(event, parts)
        return self.acknowledgements.get(timeout=30)

    def read(self):
        with suppress(ConnectionClosed):
            for frame in map(Frame.FromString, self._socket):
                if frame.method == 1:
                    self.acknowledgements.put(json.loads(frame.payload)["code"])
        self.closed.set()


def _frame_type():
    """The SDK has this too, but takes seconds to import."""
    file = descriptor_pb2.FileDescriptorProto(name="frame.proto")
    header, frame = file.message_type.add(name="Header"), file.message_type.add(name="Frame")
    for number, name in enumerate(["key", "value"], 1):
        header.field.add(name=name, number=number, type="TYPE_STRING")
    for number, name in enumerate(["seq", "log", "service", "method"], 1):
        frame.field.add(name=name, number=number, type="TYPE_UINT64")
    frame.field.add(name="headers", number=5, type_name="Header", label="LABEL_REPEATED")
    frame.field.add(name="payload", number=8, type="TYPE_BYTES")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


Frame = _frame_type()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            answer = self.server.fake.answer(self.command, self.path, self.headers, body)
        except Refused as refused:
            answer = refused.answer
        if answer:
            status, payload, headers = answer
            with suppress(ConnectionError):  # A scene may have killed the caller.
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(payload).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
