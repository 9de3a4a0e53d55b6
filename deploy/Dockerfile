# From the repository's root: docker build --file deploy/Dockerfile --tag thermite .
FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/thermite \
    && /opt/thermite/bin/pip install --no-cache-dir --constraint constraints.txt '.[semantic]'

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /var/lib/thermite --shell /usr/sbin/nologin thermite \
    && install --directory --owner thermite --group thermite --mode 0700 /var/lib/thermite
COPY --from=build /opt/thermite /opt/thermite
ENV PATH=/opt/thermite/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    THERMITE_CONTROL_DIR=/var/lib/thermite/control
USER 10001:10001
WORKDIR /var/lib/thermite
# The keys, the embedding model's cache and, without DATABASE_URL, the database.
VOLUME /var/lib/thermite
EXPOSE 8800
HEALTHCHECK --interval=15s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8800/v1/health')"]
ENTRYPOINT ["thermite"]
CMD ["serve", "--host", "0.0.0.0"]
