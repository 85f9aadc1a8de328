# One image for all seven servers: the command picks which one runs.

FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY src src
COPY services services
COPY gateway gateway
# "all" adds every optional part.
ARG EXTRAS=""
RUN python -m venv --without-pip /opt/citewell \
    && pip --python /opt/citewell/bin/python install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
# Fonts for PDF exports, Chinese ones included.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-dejavu-core fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin citewell \
    && install -d -o citewell -g citewell -m 700 /data
COPY --from=build /opt/citewell /opt/citewell
ENV PATH=/opt/citewell/bin:$PATH CITEWELL_HOME=/data PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-m", "citewell.probe", "127.0.0.1:50051"]
ENTRYPOINT ["citewell"]
CMD ["serve", "all", "--grpc", "0.0.0.0:50051"]
