ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY examples/rebalance.yaml examples/
COPY operator operator/
# pip compiles the bytecode here, since nothing is writable at run time.
RUN python -m venv /opt/descheduler \
    && /opt/descheduler/bin/pip install --no-cache-dir --constraint constraints.txt '.[tracing]' \
    && /opt/descheduler/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/descheduler /opt/descheduler
# Upstream's Helm chart and manifests start /bin/descheduler.
RUN ln -s /opt/descheduler/bin/descheduler /bin/descheduler
USER 65532:65532
ENTRYPOINT ["/opt/descheduler/bin/descheduler"]
CMD ["operator"]
