"""Remit against real Ollama and llama.cpp, with a model far too small to solve a task.

The two programs come from PATH, or else from conda-forge through micromamba. The model comes from Hugging Face.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from harness.postgres import free_port
from harness.scene import ended, until
from harness.shop import REQUEST
from stage import report, scratch, stage

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PACKAGES = {"ollama": "ollama=*=cpu*", "llama-server": "llama.cpp=*=cpu*"}
CONTEXT, REPLY_TOKENS = 4_096, 200
LONG_REQUEST = f"{REQUEST} " + "The cart adds the price of each line only once, whatever its quantity. " * 300
# The model's own template has no place for tools, and Ollama refuses them without one.
TEMPLATE = """{{ if .Tools }}<|im_start|>system
Functions: {{ range .Tools }}{{ .Function }}
{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


def install(folder):
    for program, package in PACKAGES.items():
        if shutil.which(program):
            continue
        if not shutil.which("micromamba"):
            sys.exit(f"error: this needs {program} on PATH, or micromamba to install it.")
        # In one prefix with llama.cpp, Ollama crashes as it loads a model.
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", folder / program, "-c", "conda-forge", package], check=True
        )
        os.environ["PATH"] += f"{os.pathsep}{folder / program}/bin"
    download = ["--from", "huggingface_hub", "hf", "download", MODEL, "--local-dir", folder / "model"]
    files = ["--include", "*.json", "--include", "model.safetensors", "--exclude", "onnx/*"]
    subprocess.run([Path(sys.executable).with_name("uvx"), "-q", *download, *files], check=True, capture_output=True)


@contextmanager
def serving(command, url, env=None):
    def answers():
        assert server.poll() is None, f"{command[0]} ended"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/models", trust_env=False).is_success

    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            until(answers, command[0])
            yield
        finally:
            server.terminate()


def create(name, folder, env, template):
    lines = [f"FROM {folder / 'model'}", f"PARAMETER num_predict {REPLY_TOKENS}", "PARAMETER seed 1"]
    (folder / "Modelfile").write_text("\n".join([*lines, f'TEMPLATE """{template}"""']))
    command = ["ollama", "create", name, "--quantize", "q8_0", "--file", folder / "Modelfile"]
    subprocess.run(command, env=env, check=True, capture_output=True)


def remit(url, model, *arguments):
    """Returns what the command printed, and its time. Nothing may have landed."""
    with stage() as scene:
        settings = f'[providers.local]\nbase_url = "{url}"\n[models]\ndefault = "local:{model}"\n'
        (scene.home / "config.toml").write_text(settings)
        started = time.monotonic()
        ran = ended(scene.spawn(*arguments, "--json"), patience=900)
        assert (ran.status, scene.untouched) == (1, True), ran
        return json.loads(ran.out), time.monotonic() - started


def fails(label, url, model, request, *options, because):
    ticket, seconds = remit(url, model, "run", request, *options)
    usage, reason = ticket["usage"], " ".join(ticket["reason"].split())
    figure = f"{seconds:.0f} s, {usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out"
    report(label, figure, f"ends with {because!r}", met=because in reason)
    print(f"        {reason}")
    return usage


def try_out(server, url, setting):
    usage = fails(f"{server}: a hopeless Manager", url, "small", REQUEST, because="gave no usable `scope` form")
    report(f"{server}: its tokens are counted", "", "above 0", met=usage["input_tokens"] > 0 < usage["output_tokens"])
    fails(f"{server}: a hopeless Executor", url, "small", REQUEST, "--coder", because="without calling a tool")
    fails(f"{server}: a request past the context", url, "small", LONG_REQUEST, "--coder", because=setting)
    found, seconds = remit(url, "small", "doctor", "--models")
    report(
        f"{server}: doctor --models", f"{seconds:.0f} s", f"names {setting}", met=setting in found["models"]["evidence"]
    )


with scratch() as folder:
    install(folder)
    address = f"127.0.0.1:{free_port()}"
    url = f"http://{address}/v1"
    env = os.environ | {"HOME": str(folder), "OLLAMA_HOST": address, "OLLAMA_MODELS": str(folder / "models")}
    env |= {"OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "OLLAMA_NO_CLOUD": "1"}
    with serving(["ollama", "serve"], url, env):
        create("plain", folder, env, "{{ .Prompt }}")
        create("small", folder, env, TEMPLATE)
        fails("Ollama: a model with no tools", url, "plain", REQUEST, because="needs a model that can call tools")
        try_out("Ollama", url, "OLLAMA_CONTEXT_LENGTH")
        # Ollama has converted the model to the format that llama.cpp reads.
        shown = subprocess.run(["ollama", "show", "small", "--modelfile"], env=env, capture_output=True, text=True)
        weights = next(line.removeprefix("FROM ") for line in shown.stdout.splitlines() if line.startswith("FROM "))

    host, port = address.split(":")
    limits = ["--ctx-size", str(CONTEXT), "--n-predict", str(REPLY_TOKENS), "--seed", "1"]
    with serving(["llama-server", "--model", weights, "--host", host, "--port", port, *limits], url):
        try_out("llama.cpp", url, "--ctx-size")
