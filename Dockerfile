# Segue on a CPU, with its two default models inside. docs/hosting.md says how to run it.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM $BASE AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/segue/bin:$PATH
WORKDIR /source
COPY requirements.txt .
# PyPI's torch would bring CUDA with it.
RUN python3 -m venv /opt/segue \
    && pip install --no-deps --index-url "$TORCH_INDEX" --constraint requirements.txt torch
COPY . .
RUN pip install --constraint requirements.txt .

FROM $BASE
# Hugging Face Spaces runs every image as user 1000.
RUN useradd --create-home --uid 1000 segue && install -d -o segue -g segue -m 700 /data
COPY --from=build /opt/segue /opt/segue
USER 1000
WORKDIR /home/segue
ENV HOME=/home/segue PATH=/opt/segue/bin:$PATH SEGUE_HOME=/data \
    GRADIO_SERVER_NAME=0.0.0.0 GRADIO_SERVER_PORT=7860
# One turn downloads and converts the models, so that a start needs no network.
RUN echo "I climbed a mountain" | SEGUE_HOME=/tmp/trial segue chat volcano && rm -r /tmp/trial
VOLUME /data
EXPOSE 7860
HEALTHCHECK --start-period=2m --timeout=20s CMD no_proxy=127.0.0.1 python -c \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:$GRADIO_SERVER_PORT/health')"
# As a container's first process, Python would ignore SIGTERM.
STOPSIGNAL SIGINT
ENTRYPOINT ["segue"]
