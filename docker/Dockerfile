# From the project's root: docker build -f docker/Dockerfile -t memprofd .
ARG BASE=debian:12-slim

FROM $BASE AS build
ARG CMAKE_OPTIONS=
COPY . /src
RUN /src/scripts/package deb $CMAKE_OPTIONS

FROM $BASE
RUN --mount=type=bind,from=build,source=/src/build,target=/mnt \
    apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /mnt/memprofd_*.deb \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && mkdir /profiles

# Inside a container, loopback would be out of reach. /profiles is served unless something else is named.
ENV MEMPROFD_ADDRESS=0.0.0.0 MEMPROFD_FALLBACK_PROFILE=/profiles
USER 65532:65532
EXPOSE 8080
# Bash can ask by itself, which keeps an HTTP client out of the image. Change the port with MEMPROFD_PORT.
HEALTHCHECK --interval=15s --timeout=5s CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/${MEMPROFD_PORT:-8080} && printf 'GET /healthz HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^HTTP/1.1 200' <&3"]
ENTRYPOINT ["memprofd"]
