FROM python:3.12-slim AS build
RUN python -m venv /opt/hereabouts
ENV PATH=/opt/hereabouts/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY pyproject.toml ./
COPY scripts/install-small-torch.py scripts/
# For a GPU, build with an empty TORCH_INDEX.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python scripts/install-small-torch.py
COPY README.md LICENSE ./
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
HEALTHCHECK --interval=10s --start-period=60s CMD ["hereabouts", "serve", "--check"]
ENTRYPOINT ["hereabouts"]
CMD ["serve", "--host", "0.0.0.0"]
