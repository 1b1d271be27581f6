"""A provider that insists on TLS and fails on request. What it reads live is in live.json, by name.

Its key is the 1024-bit one that `tf` makes. Like a Go provider, it blocks until what it prints has been read.
"""

import json
import os
import queue
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import grpc
from tf import types
from tf.gen import grpc_stdio_pb2, grpc_stdio_pb2_grpc
from tf.iface import Provider, Resource
from tf.runner import run_provider
from tf.schema import Attribute, Schema

printed: queue.Queue[bytes] = queue.Queue(maxsize=1)
add_stdio = grpc_stdio_pb2_grpc.add_GRPCStdioServicer_to_server
server_credentials = grpc.ssl_server_credentials


class Stdio(grpc_stdio_pb2_grpc.GRPCStdioServicer):
    def StreamStdio(self, request: object, context: grpc.ServicerContext) -> Iterator[grpc_stdio_pb2.StdioData]:
        while context.is_active():
            try:
                yield grpc_stdio_pb2.StdioData(data=printed.get(timeout=0.1))
            except queue.Empty:
                pass


def mutual_credentials(
    private_key_certificate_chain_pairs: list[tuple[bytes, bytes]], require_client_auth: bool
) -> grpc.ServerCredentials:
    client = os.environ["PLUGIN_CLIENT_CERT"].encode()
    return server_credentials(private_key_certificate_chain_pairs, root_certificates=client, require_client_auth=True)


grpc_stdio_pb2_grpc.add_GRPCStdioServicer_to_server = lambda _, server: add_stdio(Stdio(), server)
if os.environ.get("TEST_MUTUAL_TLS"):
    grpc.ssl_server_credentials = mutual_credentials


class Thing(Resource):
    def __init__(self, provider):
        pass

    @classmethod
    def get_name(cls):
        return "thing"

    @classmethod
    def get_schema(cls):
        return Schema(attributes=[
            Attribute("name", types.String(), required=True, requires_replace=True),
            Attribute("note", types.String(), optional=True),
        ])

    def create(self, ctx, planned):
        return planned

    def read(self, ctx, current):
        live = json.loads(Path("live.json").read_text()).get(current["name"], {})
        print("canary-in-the-log " * 20_000, file=sys.stderr, flush=True)
        if live == "chatter":
            print("canary-on-stdout " * 20_000, flush=True)
            for _ in range(200):
                printed.put(b"canary-in-the-stream " * 2_000)
            return current
        if live == "crash":
            os._exit(2)
        if live == "hang":
            helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            Path("pids.new").write_text(f"{os.getpid()} {helper.pid}")
            os.rename("pids.new", "pids")
            time.sleep(600)
        if live == "deny":
            ctx.diagnostics.add_error(f"denied for {os.environ['TEST_TOKEN']}", "canary-in-the-detail")
            return current
        return {**current, **live}

    def update(self, ctx, current, planned):
        return planned

    def delete(self, ctx, current):
        pass


class Test(Provider):
    def get_model_prefix(self):
        return "test_"

    def get_provider_schema(self, diags):
        return Schema(attributes=[Attribute("site", types.String(), optional=True)])

    def full_name(self):
        return "registry.terraform.io/hashicorp/test"

    def validate_config(self, diags, config):
        pass

    def configure_provider(self, diags, config):
        if not os.environ.get("TEST_TOKEN"):
            diags.add_error("no credentials were found")

    def get_data_sources(self):
        return []

    def get_resources(self):
        return [Thing]


run_provider(Test())
