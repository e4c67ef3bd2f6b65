# Remit as a service. Add your projects' toolchains in an image that starts from this one.
FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git git-lfs openssh-client ripgrep tini \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=target=/source pip install --no-cache-dir "/source[serve,postgres,github-app,slack]"

RUN useradd --uid 1000 --create-home remit && install -d -o remit -g remit -m 700 /var/lib/remit
USER remit
ENV REMIT_HOME=/var/lib/remit
VOLUME /var/lib/remit
EXPOSE 8377

HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8377/readyz')"]
# tini reaps what sandboxes leave behind.
ENTRYPOINT ["tini", "--", "remit"]
CMD ["serve", "--host", "0.0.0.0"]
