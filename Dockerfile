FROM python:3.12-slim AS build
RUN python -m venv /opt/hereabouts
ENV PATH=/opt/hereabouts/bin:$PATH PIP_NO_CACHE_DIR=1
# The default build of torch brings gigabytes of CUDA. For a GPU, pass another index.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --index-url "$TORCH_INDEX" "torch>=2.6,<2.14"
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY migrations migrations
COPY src src
COPY workers workers
RUN pip install .

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home hereabouts && install -d -o hereabouts -m 700 /data
COPY --from=build /opt/hereabouts /opt/hereabouts
ENV PATH=/opt/hereabouts/bin:$PATH HEREABOUTS_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
  CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health', timeout=5)"]
ENTRYPOINT ["hereabouts"]
CMD ["serve", "--host", "0.0.0.0"]
