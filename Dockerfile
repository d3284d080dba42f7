# Any Debian image whose python3 is 3.11 or later, with venv and Python's headers.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/tensorsoak UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /src

# The dependencies come first, so that a change to the source keeps their layer.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-install-project
COPY . .
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-editable

FROM ${BASE_IMAGE}
COPY --from=build /opt/tensorsoak /opt/tensorsoak
# The soak runner writes its reports here. A new volume takes its owner from the image.
RUN install --directory --owner 10001 --group 10001 /reports
WORKDIR /reports
ENV PATH=/opt/tensorsoak/bin:$PATH TENSORSOAK_HOST=0.0.0.0 TENSORSOAK_PORT=8731
# A number, because Kubernetes cannot tell that a name is not root.
USER 10001:10001
EXPOSE 8731
# Not /readyz: a trainer that has failed is doing what it was asked to.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['TENSORSOAK_PORT']), timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["tensorsoak"]
CMD ["serve"]
